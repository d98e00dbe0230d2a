// Chooses the names to write on the map: as many as fit, in order of importance.

const [MIN_PIXELS, FONT_PIXELS, MAX_PIXELS] = [10, 12, 19];
const LINE_HEIGHT = 1.25;
// One label for this much of the stage keeps a crowded map readable. Names that fit are exempt.
const PIXELS_PER_LABEL = 7000;
export const ROOMY_RADIUS = 20;
// A name may be this wide even on a small disc.
const OVERHANG = 120;
// On a crowded map, the name of a mere speck would seem to be its neighbour's.
const [SPECK_RADIUS, CROWD] = [7, 20];
const MAX_HEADING_LINES = 3;
const PADDING = 3;

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 ${FONT_PIXELS}px ${getComputedStyle(document.body).fontFamily}`;
const graphemes = new Intl.Segmenter();

/** `candidates` are `{cluster, x, y, r}` on screen. Returns those labelled, with `lines`. */
export function chooseLabels(candidates, width, height) {
  const chosen = [];
  for (const candidate of candidates) {
    const { cluster, x, y, r } = candidate;
    const fits =
      r >= ROOMY_RADIUS || (widthOf(cluster.names[0]) * MIN_PIXELS) / FONT_PIXELS < 2 * r;
    if (!fits && chosen.length >= (width * height) / PIXELS_PER_LABEL) continue;
    if (r < SPECK_RADIUS && chosen.length >= CROWD) continue;
    if (x < 0 || x > width || y < 0 || y > height) continue;
    for (const lines of settings(cluster.names, r)) {
      const halfWidth = Math.max(...lines.map((line) => line.width)) / 2 + PADDING;
      const shift = Math.min(Math.max(x, halfWidth), width - halfWidth) - x;
      const label = { ...candidate, x: x + shift, shift, lines };
      if (chosen.some((other) => overlap(label, other))) continue;
      chosen.push(label);
      break;
    }
  }
  return chosen;
}

/** Ways to write names on a disc of radius `r`, best first. A name is cut only as a last resort. */
function* settings([heading, ...others], r) {
  const room = 1.84 * r;
  let parts = wrapped(heading, Math.max(room, OVERHANG / 2));
  const fitting = (FONT_PIXELS * room) / Math.max(...parts.map(widthOf));
  const size = Math.max(
    Math.floor(Math.min(Math.max(r / 4, FONT_PIXELS), fitting, MAX_PIXELS)),
    MIN_PIXELS,
  );
  parts = parts.map((text) => ({
    text: shortened(text, Math.max(room * 1.2, OVERHANG)),
    size,
    heading: true,
  }));
  const spare = (r > 46 ? 3 : r > 32 ? 2 : 1) - parts.length;
  const below = others
    .filter((text) => widthOf(text) < room)
    .slice(0, Math.max(spare, 0))
    .map((text) => ({ text, size: Math.min(size, FONT_PIXELS) }));
  yield stacked([...parts, ...below], 0);
  for (const rise of [0, r / 2, -r / 2]) yield stacked(parts, rise);
  if (r >= ROOMY_RADIUS)
    yield stacked([{ ...parts[0], text: shortened(heading, room), size: MIN_PIXELS }], 0);
}

/** Gives lines their widths, and their places around a point `rise` above the centre. */
function stacked(lines, rise) {
  let top = -rise - (LINE_HEIGHT * lines.reduce((sum, { size }) => sum + size, 0)) / 2;
  return lines.map((line) => {
    top += LINE_HEIGHT * line.size;
    const y = Math.round(top - (LINE_HEIGHT * line.size) / 2);
    return { ...line, y, width: (widthOf(line.text) * line.size) / FONT_PIXELS };
  });
}

/** Breaks after spaces, hyphens and colons. */
function wrapped(text, room) {
  const lines = [];
  for (const word of text.split(/(?<=[\s:_-])(?![\s:_-])/)) {
    const joins =
      lines.length === MAX_HEADING_LINES || (lines.length && widthOf(lines.at(-1) + word) <= room);
    lines.push(joins ? lines.pop() + word : word);
  }
  return lines.map((line) => line.trim());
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
