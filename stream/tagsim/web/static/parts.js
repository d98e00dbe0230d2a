// The small pieces that several panels share.

import { h } from "./dom.js";
import { clusterLink, tagLink } from "./selection.js";

export const hint = (...text) => h("p", { key: "hint", class: "hint" }, text);
export const dot = ({ hue }) => h("span", { class: "dot", "--hue": hue });

/** Someone's own words, which may be long or run from right to left. */
export const name = (text) => h("bdi", { class: "name", title: text }, text);

/** A list is one tab stop, and the arrow keys move between its links. */
export function list(rows) {
  for (const [link] of rows.slice(1).map(({ children }) => children)) {
    if (link.tag === "a") link.props.tabindex = -1;
  }
  return h("ol", { key: "rows", class: "rows", onkeydown: step }, rows);
}

function step(event) {
  const { previousElementSibling, nextElementSibling } = event.target.closest("li") ?? {};
  const next = { ArrowUp: previousElementSibling, ArrowDown: nextElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("a").focus();
}

/** A link with a figure, over a bar of `share` of its width. */
function row(key, props, figure, share, ...content) {
  const bar = { class: "row", "--share": share?.toFixed(3), ...props };
  return h("li", { key }, h("a", bar, content, h("span", { class: "figure" }, figure)));
}

export function clusterRow(cluster, figure, share) {
  const props = { href: clusterLink(cluster.cluster), "--hue": cluster.hue };
  return row(cluster.cluster, props, figure, share, dot(cluster), name(cluster.label));
}

export const tagRow = (tag, figure, share) =>
  row(tag, { href: tagLink(tag) }, figure, share, name(tag));

/** A description list of `{term: value}`. */
export function facts(values) {
  return Object.entries(values).map(([term, value]) =>
    h("div", { key: term }, h("dt", null, term), h("dd", null, value)),
  );
}
