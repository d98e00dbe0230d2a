// Chooses the names to write on the map: as many as fit, in order of importance.

const FONT_PIXELS = 12;
const MAX_FONT_PIXELS = 19;
const LINE_HEIGHT = 1.28;
// One label for this much of the stage keeps a crowded map readable. Roomy discs are exempt.
const PIXELS_PER_LABEL = 9000;
const ROOMY_RADIUS = 20;
const MIN_WIDTH = 104;
const PADDING = 5;

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 ${FONT_PIXELS}px ${getComputedStyle(document.body).fontFamily}`;
const graphemes = new Intl.Segmenter();

/** `candidates` are `{cluster, x, y, r}` on screen. Returns those labelled, with `lines`. */
export function chooseLabels(candidates, width, height) {
  const chosen = [];
  const written = new Set();
  for (const candidate of candidates) {
    const { cluster, x, y, r } = candidate;
    if (r < ROOMY_RADIUS && chosen.length >= (width * height) / PIXELS_PER_LABEL) continue;
    if (x < 0 || x > width || y < 0 || y > height) continue;
    const tags = namesOf(cluster).slice(0, r > 48 ? 3 : r > 34 ? 2 : 1);
    if (r < ROOMY_RADIUS && written.has(String(tags))) continue;
    const lines = typeset(tags, r);
    const halfWidth = Math.max(...lines.map((line) => line.width)) / 2 + PADDING;
    const shift = Math.min(Math.max(x, halfWidth), width - halfWidth) - x;
    const label = { ...candidate, x: x + shift, shift, lines };
    if (chosen.some((other) => overlap(label, other))) continue;
    chosen.push(label);
    written.add(String(tags));
  }
  return chosen;
}

/** A faceted tag such as `works-with::image` is recognised by its last part. */
function namesOf({ label }) {
  return [...new Set(label.split(", ").map((tag) => tag.replace(/^[\w-]+::(?=.)/, "")))];
}

/** Lines centred on a disc of radius `r`. The first grows with it, as far as it fits. */
function typeset(tags, r) {
  const room = Math.max(1.8 * r, MIN_WIDTH);
  const fitting = (FONT_PIXELS * 1.6 * r) / widthOf(tags[0]);
  const heading = Math.max(Math.floor(Math.min(r / 4.2, fitting, MAX_FONT_PIXELS)), FONT_PIXELS);
  let top = (-LINE_HEIGHT * (heading + FONT_PIXELS * (tags.length - 1))) / 2;
  return tags.map((tag, line) => {
    const [text, size] = [shortened(tag, room), line ? FONT_PIXELS : heading];
    top += LINE_HEIGHT * size;
    const y = Math.round(top - (LINE_HEIGHT * size) / 2);
    return { text, size, y, width: (widthOf(text) * size) / FONT_PIXELS };
  });
}

const widthOf = (text) => ruler.measureText(text).width;

function overlap(a, b) {
  const touch = (one, other) =>
    Math.abs(a.x - b.x) < (one.width + other.width) / 2 + 2 * PADDING &&
    Math.abs(a.y + one.y - b.y - other.y) < (one.size + other.size) / 2 + PADDING;
  return a.lines.some((one) => b.lines.some((other) => touch(one, other)));
}

function shortened(text, room) {
  const full = widthOf(text);
  if (full <= room) return text;
  const letters = Array.from(graphemes.segment(text), ({ segment }) => segment);
  return `${letters.slice(0, Math.floor((letters.length * room) / full) - 1).join("")}…`;
}
