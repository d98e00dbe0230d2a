// Turns places into discs that fill the stage without overlapping, and that move little.

const FILL = 0.44;
const MIN_RADIUS = 2.5;
const MARGIN = 10;

export class Packing {
  /** By cluster id: `{x, y, r}`, and in `home` where the layout wants it. */
  discs = new Map();
  #stage = "";
  #map = null;

  update(world, width, height) {
    const clusters = world.clusters.filter(({ place }) => place);
    const stage = `${width} ${height}`;
    const known = clusters.filter(({ cluster }) => this.discs.has(cluster)).length;
    const afresh = stage !== this.#stage || known < 0.75 * clusters.length;
    const before = afresh ? new Map() : this.discs;

    const scale = scaleOf(clusters, width, height);
    // The fewer the discs, the further they keep from the edges.
    const inset = Math.min(0.5 / Math.sqrt(clusters.length), 0.3);
    const along = (share, length) => (inset + share * (1 - 2 * inset)) * length;
    this.discs = new Map(
      clusters.map(({ cluster, size, place }) => {
        const home = { x: along(place.x, width), y: along(place.y, height) };
        const { x, y } = before.get(cluster) ?? home;
        return [cluster, { x, y, home, r: Math.max(scale * Math.sqrt(size), MIN_RADIUS) }];
      }),
    );

    // Between models nothing pulls, so discs move only when a growing one pushes them.
    const [steps, pull] = afresh ? [160, 0.1] : world.map === this.#map ? [12, 0] : [60, 0.02];
    const discs = [...this.discs.values()];
    const gap = Math.min(Math.max(Math.sqrt((width * height) / discs.length) / 14, 1.5), 12);
    for (let step = 0; step < steps; step++) {
      attract(discs, pull * Math.max(1 - (1.4 * step) / steps, 0));
      separate(discs, gap);
      confine(discs, width, height);
    }
    [this.#stage, this.#map] = [stage, world.map];
  }
}

function scaleOf(clusters, width, height) {
  const sizes = clusters.map(({ size }) => size);
  const total = sizes.reduce((sum, size) => sum + size, 1);
  const filling = Math.sqrt((FILL * width * height) / (Math.PI * total));
  return Math.min(filling, (0.24 * Math.min(width, height)) / Math.sqrt(Math.max(1, ...sizes)));
}

function attract(discs, pull) {
  for (const disc of discs) {
    disc.x += pull * (disc.home.x - disc.x);
    disc.y += pull * (disc.home.y - disc.y);
  }
}

/** A sweep from left to right, in which the smaller of two overlapping discs gives way more. */
function separate(discs, gap) {
  discs.sort((a, b) => a.x - a.r - (b.x - b.r));
  for (let i = 0; i < discs.length; i++) {
    const a = discs[i];
    for (let j = i + 1; j < discs.length && discs[j].x - discs[j].r < a.x + a.r + gap; j++) {
      const b = discs[j];
      const dx = b.x - a.x || 0.01;
      const dy = b.y - a.y || 0.01;
      const distance = Math.sqrt(dx * dx + dy * dy);
      const overlap = (a.r + b.r + gap - distance) / distance;
      if (overlap <= 0) continue;
      const share = b.r / (a.r + b.r);
      a.x -= dx * overlap * share;
      a.y -= dy * overlap * share;
      b.x += dx * overlap * (1 - share);
      b.y += dy * overlap * (1 - share);
    }
  }
}

function confine(discs, width, height) {
  for (const disc of discs) {
    const edge = disc.r + MARGIN;
    disc.x = Math.min(Math.max(disc.x, edge), width - edge);
    disc.y = Math.min(Math.max(disc.y, edge), height - edge);
  }
}
