// The map: one disc a cluster, with one tab stop for all of them.

import { Camera } from "./camera.js";
import { byId, h, render } from "./dom.js";
import { counted, times } from "./format.js";
import { chooseLabels, ROOMY_RADIUS } from "./labels.js";
import { Packing } from "./packing.js";
import { deselect, link } from "./selection.js";

const ZOOM_STEP = 1.6;
const ZOOM_KEYS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const at = ({ x, y }) => ({ "--x": `${x.toFixed(1)}px`, "--y": `${y.toFixed(1)}px` });
const idOf = (element) => Number(element.closest(".disc")?.dataset.cluster ?? NaN);

export class ClusterMap {
  #svg = byId("map");
  #packing = new Packing();
  #camera = new Camera(this.#svg, () => this.#drawSoon());
  #world = null;
  #emphasis = {};
  #tabStop = null;
  #pointed = NaN;
  #frame = 0;

  constructor() {
    const svg = this.#svg;
    new ResizeObserver(() => this.#resize()).observe(svg.parentElement);
    byId("zoom-in").onclick = () => this.#camera.zoomBy(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.#camera.zoomBy(1 / ZOOM_STEP);
    svg.addEventListener("keydown", (event) => this.#onKey(event));
    svg.addEventListener("click", ({ target, defaultPrevented }) => {
      if (target === svg && !defaultPrevented) deselect();
    });
    svg.addEventListener("pointerover", ({ target, pointerType }) => {
      if (pointerType !== "touch") this.#point(idOf(target));
    });
    svg.addEventListener("pointerleave", () => this.#point(NaN));
    // On the parent, because Chromium makes a tab stop of an SVG element that listens for focus.
    svg.parentElement.addEventListener("focusout", () => this.#point(NaN));
    svg.parentElement.addEventListener("focusin", ({ target }) => this.#onFocus(target));
  }

  /** `emphasis` has the id that is `selected`, and the set of ids that stay `lit`, if not all. */
  show(world, emphasis) {
    const isNew = world !== this.#world;
    const moved = emphasis.selected !== this.#emphasis.selected;
    [this.#world, this.#emphasis] = [world, emphasis];
    if (isNew) this.#pack();
    const disc = this.#packing.discs.get(emphasis.selected);
    if (moved && disc) this.#camera.reveal(disc);
    this.#draw();
  }

  #pack() {
    this.#packing.update(this.#world, this.#camera.width, this.#camera.height);
  }

  #resize() {
    if (!this.#world) return;
    this.#pack();
    this.#camera.zoomBy(1);
  }

  #drawSoon() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const { discs } = this.#packing;
    const { zoom, x, y, width, height } = this.#camera;
    const clusters = this.#world.clusters.filter(({ cluster }) => discs.has(cluster));
    if (!discs.has(this.#tabStop)) this.#tabStop = clusters[0]?.cluster;
    byId("zoom").hidden = !clusters.length;
    this.#svg.classList.toggle("zoomed", zoom > 1);
    // A printed page has another size, and the map is not drawn again for it.
    this.#svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    byId("scene").setAttribute("transform", `translate(${x} ${y}) scale(${zoom})`);
    render(
      byId("scene"),
      h("g", { "aria-hidden": "true" }, this.#links()),
      // By id, because an element that changes its place in the document stops gliding.
      h(
        "g",
        null,
        clusters.toSorted(byClusterId).map((cluster) => this.#disc(cluster)),
      ),
      h("g", { "aria-hidden": "true", "--shrink": 1 / zoom }, this.#labels(clusters)),
    );
    this.#point(this.#pointed);
  }

  #disc({ cluster, title, size, hue, hot }) {
    const { selected, lit } = this.#emphasis;
    const disc = this.#packing.discs.get(cluster);
    const props = {
      key: cluster,
      href: link({ cluster }),
      class: `disc${hot ? " hot" : ""}${lit && !lit.has(cluster) ? " dim" : ""}`,
      tabindex: cluster === this.#tabStop ? 0 : -1,
      "data-cluster": cluster,
      "aria-label": `${title}: ${counted(size, "document")}${hot ? ", rising" : ""}`,
      "aria-current": cluster === selected && "true",
      "--hue": hue,
    };
    return h("a", { ...props, ...at(disc) }, h("circle", { r: disc.r.toFixed(1) }));
  }

  /** Lines from the selected cluster to those of its nearest that are lit, from rim to rim. */
  #links() {
    const { selected, lit } = this.#emphasis;
    const { discs } = this.#packing;
    const near = this.#world.byId.get(selected)?.place?.near ?? [];
    return near
      .filter(({ cluster }) => discs.has(cluster) && lit?.has(cluster))
      .map(({ cluster }) => {
        const [from, to] = [discs.get(selected), discs.get(cluster)];
        const [start, end] = [rim(from, to), rim(to, from)];
        return h("line", { key: cluster, x1: start.x, y1: start.y, x2: end.x, y2: end.y });
      });
  }

  #labels(largestFirst) {
    const { selected, lit } = this.#emphasis;
    const { discs } = this.#packing;
    const isLit = ({ cluster }) => !lit || lit.has(cluster);
    // Large discs come before small ones, whose names hang over their edges.
    const importance = ({ cluster, r }) =>
      r >= ROOMY_RADIUS ? 8 : 4 * (cluster.cluster === selected) + 2 * isLit(cluster) + cluster.hot;
    const candidates = largestFirst
      .map((cluster) => ({ cluster, ...this.#camera.onScreen(discs.get(cluster.cluster)) }))
      .sort((a, b) => importance(b) - importance(a));
    const labels = chooseLabels(candidates, this.#camera.width, this.#camera.height);
    return labels
      .sort((a, b) => byClusterId(a.cluster, b.cluster))
      .map(({ cluster, lines, shift }) => {
        const texts = lines.map(({ text, size, y, heading }) =>
          h("text", { x: shift, y, "font-size": size, class: heading && "heading" }, text),
        );
        const props = { key: cluster.cluster, class: isLit(cluster) ? "label" : "label dim" };
        return h(
          "g",
          { ...props, "--hue": cluster.hue, ...at(discs.get(cluster.cluster)) },
          h("g", null, texts),
        );
      });
  }

  /** Show a cluster's whole name beside its disc, or for NaN nothing. */
  #point(id) {
    const [tip, disc] = [byId("tip"), this.#packing.discs.get(id)];
    this.#pointed = id;
    tip.hidden = !disc;
    if (!disc) return;
    const { title, size, trend, hot } = this.#world.byId.get(id);
    const note = counted(size, "document") + (hot ? `, at ${times(trend)} its usual rate` : "");
    render(tip, h("bdi", null, title), h("small", null, note));
    const { x, y, r } = this.#camera.onScreen(disc);
    const [above, room] = [y - r - tip.offsetHeight - 6, this.#camera.width - tip.offsetWidth];
    const left = Math.min(Math.max(x - tip.offsetWidth / 2, 4), room - 4);
    const top = above > 0 ? above : Math.min(y + r + 6, this.#camera.height - tip.offsetHeight);
    tip.style.translate = `${left}px ${top}px`;
  }

  #onFocus(target) {
    const disc = this.#packing.discs.get(idOf(target));
    if (!disc) return;
    this.#tabStop = idOf(target);
    if (target.matches(":focus-visible")) {
      this.#camera.reveal(disc);
      this.#pointed = this.#tabStop;
    }
    this.#draw();
  }

  #onKey(event) {
    const { discs } = this.#packing;
    const from = discs.get(this.#tabStop);
    if (!from || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ZOOM_KEYS) {
      const { x, y } = this.#camera.onScreen(from);
      this.#camera.zoomBy(ZOOM_KEYS[event.key], x, y);
    } else if (event.key in ARROWS) {
      event.preventDefault();
      const id = nextTowards(ARROWS[event.key], from, discs) ?? this.#tabStop;
      this.#svg.querySelector(`[data-cluster="${id}"]`).focus({ preventScroll: true });
    }
  }
}

const byClusterId = (a, b) => a.cluster - b.cluster;

function rim({ x, y, r }, towards) {
  const angle = Math.atan2(towards.y - y, towards.x - x);
  return { x: x + r * Math.cos(angle), y: y + r * Math.sin(angle) };
}

/** The id of the nearest disc in a direction, where straying sideways counts double. */
function nextTowards([dx, dy], from, discs) {
  let best = { cost: Infinity };
  for (const [id, { x, y }] of discs) {
    const ahead = (x - from.x) * dx + (y - from.y) * dy;
    const cost = ahead + 2 * Math.abs((x - from.x) * dy - (y - from.y) * dx);
    if (ahead > 0 && cost < best.cost) best = { id, cost };
  }
  return best.id;
}
