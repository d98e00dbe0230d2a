// Draws the page, keeps it fresh, and handles the search field and the keys.

import { events, redraw, settled, tick } from "./answers.js";
import { catalogue } from "./catalogue.js";
import { byId, onTyping, render } from "./dom.js";
import { inspector, viewOf } from "./inspector.js";
import { ClusterMap } from "./map.js";
import { restoreScroll, startRemembering } from "./memory.js";
import { lastDocument, now } from "./now.js";
import { REPORT } from "./report.js";
import { deselect, selection } from "./selection.js";
import { drawStatus } from "./status.js";
import { Trial } from "./trial.js";
import { useWorld } from "./world.js";

const REFRESH_MS = 2000;

startRemembering();
const find = byId("find");
const map = new ClusterMap();
const trial = new Trial();
let [query, paused, frame] = [find.value.trim(), false, 0];

function draw() {
  const world = useWorld();
  const view = viewOf(world, selection(), query);
  drawStatus(world, paused);
  // On a phone, what was asked for goes above the map.
  document.body.classList.toggle("asking", Boolean(query || location.hash));
  render(byId("inspector"), inspector(view, query));
  render(byId("now"), now(world));
  render(byId("last-document"), lastDocument());
  trial.draw(world);
  const marked = view.header ? trial.cluster : view.cluster;
  const lit = view.lit ?? (view.cluster && [view.cluster]);
  map.show(world, {
    selected: marked?.cluster,
    lit: lit && new Set([...lit, ...(marked ? [marked] : [])].map(({ cluster }) => cluster)),
  });
  restoreScroll();
}

function search() {
  query = find.value.trim();
  deselect();
  draw();
}

events.addEventListener("change", () => {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
});
addEventListener("hashchange", draw);

addEventListener("keydown", (event) => {
  if (event.key === "Escape") deselect();
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    find.focus();
  }
});

const stopTyping = onTyping(find, search);
find.addEventListener("keydown", async ({ key, isComposing }) => {
  if (!["Enter", "ArrowDown"].includes(key) || isComposing) return;
  stopTyping();
  search();
  await settled();
  draw();
  const first = document.querySelector("#inspector .row");
  if (key === "ArrowDown") first?.focus();
  else if (query) first?.click();
});

byId("pause").addEventListener("click", () => {
  paused = !paused;
  redraw();
});

if (REPORT) {
  document.title = REPORT.title;
  render(byId("name"), REPORT.title);
  render(byId("now-title"), "Stories and trends");
  render(byId("catalogue"), catalogue(useWorld()));
} else {
  setInterval(() => paused || document.hidden || tick(), REFRESH_MS);
}
draw();
