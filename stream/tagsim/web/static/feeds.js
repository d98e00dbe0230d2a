// What is trending, and what was born, merged, split or retired.

import { h } from "./dom.js";
import { ago, times } from "./format.js";
import { clusterRow, hint, list, name } from "./parts.js";
import { clusterLink } from "./selection.js";

const EVENTS = 40;
const VERBS = { created: "born", merged: "merged", split: "split", retired: "retired" };

export function trending({ trending: top }) {
  if (!top.length) return hint("Nothing is rising just now.");
  const share = ({ trend }) => (trend - 1) / Math.max(top[0].trend - 1, 1);
  return list(top.map((cluster) => clusterRow(cluster, times(cluster.trend), share(cluster))));
}

export function changes(world) {
  if (!world.events.length) return hint("No cluster has been born yet.");
  return list(world.events.slice(0, EVENTS).map((event) => change(event, world)));
}

function change({ event, cluster, label, time, into, from }, world) {
  const other = into ?? from;
  const relation = other !== undefined && [
    event === "merged" ? "into " : "from ",
    h("bdi", null, world.byId.get(other)?.label ?? `cluster ${other}`),
  ];
  const link = h(
    "a",
    { class: "row change", href: clusterLink(cluster) },
    h("span", { class: `badge ${event}` }, VERBS[event]),
    name(label),
    h("time", { class: "figure", datetime: time }, ago(time)),
    relation && h("small", { class: "name" }, relation),
  );
  return h("li", { key: `${event} ${cluster}` }, link);
}
