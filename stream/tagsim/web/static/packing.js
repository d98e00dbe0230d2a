// Turns places into discs that fill the stage without overlapping, and that move little.

const FILL = 0.44;
const MIN_RADIUS = 2.5;
const MARGIN = 10;
// The bottom right corner is left to the zoom buttons.
const BUTTONS = { width: 44, height: 80 };
const MAX_SETTLING_STEPS = 600;
// Pushing a little too far loosens a crowd in fewer steps.
const OVERSHOOT = 1.6;

export class Packing {
  /** By cluster id: `{x, y, r}`, and in `home` where the layout wants it. */
  discs = new Map();
  #stage = { width: 0, height: 0 };
  #map = null;

  update(world, width, height) {
    const clusters = world.clusters.filter(({ place }) => place);
    const [wider, taller] = [width / this.#stage.width, height / this.#stage.height];
    const reshaped = !(Math.abs(Math.log(wider / taller)) < 0.25);
    const known = clusters.filter(({ cluster }) => this.discs.has(cluster)).length;
    const afresh = reshaped || known < 0.75 * clusters.length;
    const before = afresh ? new Map() : this.discs;

    const scale = scaleOf(clusters, width, height);
    // The fewer the discs, the further they keep from the edges.
    const inset = Math.min(0.5 / Math.sqrt(clusters.length), 0.3);
    const along = (share, length) => (inset + share * (1 - 2 * inset)) * length;
    this.discs = new Map(
      clusters.map(({ cluster, size, place }) => {
        const home = { x: along(place.x, width), y: along(place.y, height) };
        const old = before.get(cluster);
        const { x, y } = old ? { x: old.x * wider, y: old.y * taller } : home;
        return [cluster, { x, y, home, r: Math.max(scale * Math.sqrt(size), MIN_RADIUS) }];
      }),
    );

    // Between models nothing pulls, so discs move only when a growing one pushes them.
    const [steps, pull] = afresh ? [100, 0.1] : [world.map === this.#map ? 0 : 40, 0.02];
    const discs = [...this.discs.values()];
    const gap = Math.min(Math.max(Math.sqrt((width * height) / discs.length) / 14, 1.5), 12);
    for (let step = 0; step < steps + MAX_SETTLING_STEPS; step++) {
      if (step < steps) attract(discs, pull * (1 - step / steps));
      const deepest = separate(discs, gap);
      confine(discs, width, height);
      if (step >= steps && deepest < gap / 2) break;
    }
    [this.#stage, this.#map] = [{ width, height }, world.map];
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

/**
 * A sweep from left to right, in which the smaller of two overlapping discs gives way more.
 * Returns the deepest overlap that it met.
 */
function separate(discs, gap) {
  let deepest = 0;
  discs.sort((a, b) => a.x - a.r - (b.x - b.r));
  for (let i = 0; i < discs.length; i++) {
    const a = discs[i];
    for (let j = i + 1; j < discs.length && discs[j].x - discs[j].r < a.x + a.r + gap; j++) {
      const b = discs[j];
      const dx = b.x - a.x || 0.01;
      const dy = b.y - a.y || 0.01;
      const distance = Math.sqrt(dx * dx + dy * dy);
      const overlap = a.r + b.r + gap - distance;
      if (overlap <= 0) continue;
      deepest = Math.max(deepest, overlap);
      const push = (OVERSHOOT * overlap) / distance;
      const share = b.r / (a.r + b.r);
      a.x -= dx * push * share;
      a.y -= dy * push * share;
      b.x += dx * push * (1 - share);
      b.y += dy * push * (1 - share);
    }
  }
  return deepest;
}

function confine(discs, width, height) {
  for (const disc of discs) {
    const edge = disc.r + MARGIN;
    disc.x = Math.min(Math.max(disc.x, edge), width - edge);
    disc.y = Math.min(Math.max(disc.y, edge), height - edge);
    const intoSide = disc.x + disc.r - (width - BUTTONS.width);
    const intoTop = disc.y + disc.r - (height - BUTTONS.height);
    if (intoSide <= 0 || intoTop <= 0) continue;
    if (intoSide < intoTop) disc.x -= intoSide;
    else disc.y -= intoTop;
  }
}
