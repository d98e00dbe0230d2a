// Holds the page's state, keeps it fresh, and draws it.

import { ApiError, latest } from "./api.js";
import { byId, render } from "./dom.js";
import { changes, trending } from "./feeds.js";
import { fetchDetails, inspector } from "./inspector.js";
import { ClusterMap } from "./map.js";
import { clusterLink, deselect, selection, tagLink } from "./selection.js";
import { drawStatus } from "./status.js";
import { Trial } from "./trial.js";
import { World } from "./world.js";

const REFRESH_MS = 2000;

const state = { world: new World(), failure: null, paused: false, details: {} };
const find = byId("find");
const map = new ClusterMap();
const trial = new Trial(draw);

const loadDetails = latest(fetchDetails, (outcome) => {
  // Details outlive an outage, but not the news that their subject is gone.
  const gone = [404, 410].includes(outcome.error?.status);
  if (!outcome.error || gone || !state.details.value) state.details = outcome;
  draw();
});

function draw() {
  const { world, failure, paused, details } = state;
  drawStatus(world, failure, paused);
  map.show(world, emphasis());
  render(byId("inspector"), inspector(world, selection(), details, find.value));
  render(byId("trending"), trending(world));
  render(byId("changes"), changes(world));
  trial.draw(world);
}

/** Which cluster the map marks, and which it leaves lit. */
function emphasis() {
  const { world, details } = state;
  const { cluster, tag } = selection();
  const ids = (clusters) => new Set(clusters.map((each) => each.cluster));
  if (tag !== undefined) return { lit: ids(world.holding(details.value?.tag ?? tag)) };
  const chosen = world.byId.get(details.value?.cluster ?? cluster);
  if (chosen)
    return { selected: chosen.cluster, lit: ids([chosen, ...(chosen.place?.near ?? [])]) };
  return {
    selected: trial.cluster,
    lit: find.value.trim() ? ids(world.matching(find.value)) : null,
  };
}

async function refresh() {
  const { model } = state.world.map;
  try {
    const world = await state.world.next();
    if (state.paused) return;
    Object.assign(state, { world, failure: null });
    // Answers about tags cost the service more, and change little between models.
    const remodelled = world.map.model !== model;
    if (remodelled) trial.ask();
    if (remodelled || state.details.error || "cluster" in selection()) loadDetails(selection());
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    state.failure = error;
  }
  draw();
}

async function keepFresh() {
  try {
    if (!state.paused && !document.hidden) await refresh();
  } finally {
    setTimeout(keepFresh, REFRESH_MS);
  }
}

addEventListener("hashchange", () => {
  state.details = {};
  loadDetails(selection());
  draw();
  // On a phone the details are below the fold.
  document.querySelector(".subject")?.scrollIntoView({ block: "nearest" });
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") deselect();
  if (event.key === "/" && !event.target.matches("input")) {
    event.preventDefault();
    find.focus();
  }
});

find.addEventListener("input", () => {
  deselect();
  draw();
});

find.addEventListener("keydown", ({ key }) => {
  const text = find.value.trim();
  if (key !== "Enter" || !text) return;
  const [first] = state.world.matching(text);
  const isTag = !first || state.world.holding(text).length > 0;
  location.hash = isTag ? tagLink(text) : clusterLink(first.cluster);
});

byId("pause").addEventListener("click", () => {
  state.paused = !state.paused;
  draw();
});

draw();
keepFresh();
