// The lists that the side panel shows when nothing is selected.

import { use, useLive } from "./answers.js";
import { corrections } from "./curation.js";
import { h } from "./dom.js";
import { ago, count, counted, percent } from "./format.js";
import { clusterList, dot, hint, list, row, section, storyRow, waiting } from "./parts.js";
import { REPORT } from "./report.js";
import { link } from "./selection.js";
import { ALL_STORIES, WHY_EMPTY } from "./subjects.js";
import { titleOf } from "./world.js";

const TABS = {
  clusters: ["Clusters", clusters],
  groups: ["Groups", groups],
  stories: ["Stories", stories],
  ...(!REPORT && { changes: ["Changes", changes], edits: ["Edits", corrections] }),
};
const VERBS = { created: "born", merged: "merged", split: "split", retired: "retired" };

export function directory(world, selected) {
  const chosen = Object.hasOwn(TABS, selected.list) ? selected.list : "clusters";
  const tabs = Object.entries(TABS).map(([list, [title]]) =>
    h("a", { href: link({ list }), "aria-current": list === chosen && "page" }, title),
  );
  return { header: h("nav", { class: "tabs" }, tabs), body: TABS[chosen][1](world) };
}

function clusters(world) {
  if (!world.clusters.length) return hint("Clusters will be listed here.");
  const { documents, unassigned } = useLive("overview").value ?? {};
  const filled = world.clusters.filter(({ size }) => size > 0);
  const empty = world.clusters.slice(filled.length);
  const strays = `${counted(unassigned, "document")}, or ${percent(unassigned / documents)}`;
  return [
    filled.length > 0 && section("Largest first", "documents", clusterList(filled)),
    unassigned > 0 &&
      section("In no cluster", null, hint(`${strays}. Their tags are missing, rare or new.`)),
    empty.length > 0 && section("Empty clusters", null, hint(WHY_EMPTY), clusterList(empty)),
  ];
}

function groups({ groups }) {
  if (!groups.length) return hint("Groups of alike clusters will be listed here.");
  const rows = groups.map((group) => {
    const { title, size, hue, clusters } = group;
    const alone = clusters.length === 1;
    const note =
      !alone && `${clusters.length} clusters: ${clusters.map(({ names }) => names[0]).join(", ")}`;
    const to = { [alone ? "cluster" : "group"]: clusters[0].cluster };
    return row(to, title, {
      lead: dot(group),
      note,
      hue,
      figure: count(size),
      share: size / (groups[0].size || 1),
    });
  });
  return section("Alike clusters, gathered", "documents", list(rows));
}

function stories(world) {
  const answer = use("stories", { limit: ALL_STORIES });
  if (!answer.value) return waiting(answer);
  if (!answer.value.length) {
    return hint(
      "A story is a narrow group of documents about one thing. None has five yet, or stories are off.",
    );
  }
  const rows = answer.value.map((story) => storyRow(story, world));
  const cut = rows.length === ALL_STORIES && hint("Each cluster lists more of its own.");
  return section("Rising first, then largest", null, list(rows), cut);
}

function changes(world) {
  const answer = use("events", {}, world.version);
  if (!answer.value) return waiting(answer);
  if (!answer.value.length) return hint("No cluster has been born yet.");
  return section(
    "Births, merges and splits",
    null,
    list(answer.value.map((event) => change(event, world))),
  );
}

function change(update, world) {
  const { event, cluster, time, into, from } = update;
  const other = into ?? from;
  const note = other !== undefined && [
    event === "merged" ? "into " : "from ",
    h("bdi", null, world.byId.get(other)?.title ?? `cluster ${other}`),
  ];
  return row({ cluster }, titleOf(update), {
    key: `${event} ${cluster}`,
    lead: h("span", { class: `badge ${event}` }, VERBS[event]),
    figure: h("time", { datetime: time }, ago(time)),
    note,
  });
}
