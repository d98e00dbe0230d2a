// The small pieces that several views share.

import { h } from "./dom.js";
import { count, counted, dayOrClock, sentence, times } from "./format.js";
import { link } from "./selection.js";
import { RISING } from "./world.js";

export const hint = (...text) => h("p", { class: "hint" }, text);
export const dot = ({ hue }) =>
  h("span", { class: hue === undefined ? "dot none" : "dot", "--hue": hue });
export const button = (text, onclick, props) =>
  h("button", { type: "button", onclick, ...props }, text);

/** Someone's own words, which may be long or run from right to left. */
export const name = (text) => h("bdi", { class: "name", title: text }, text);
export const quoted = (text) => ["“", h("bdi", null, text), "”"];

/** What stands in for an answer that has no value. */
export const waiting = ({ error }) => hint(error ? sentence(error.message) : "Loading…");

export function section(title, note, ...content) {
  return h("section", { key: title }, h("h3", null, title, h("small", null, note)), content);
}

/** A list is one tab stop, and the arrow keys move between its links. */
export function list(rows) {
  for (const [first] of rows.slice(1).map(({ children }) => children)) {
    if (first.tag === "a") first.props.tabindex = -1;
  }
  return h("ol", { class: "rows", onkeydown: step }, rows);
}

function step(event) {
  const { previousElementSibling, nextElementSibling } = event.target.closest("li") ?? {};
  const next = { ArrowUp: previousElementSibling, ArrowDown: nextElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("a").focus();
}

/** A link to `to`, with a `note` under its title, over a bar of `share` of its width. */
export function row(to, title, { key, lead, note, chart, figure, share, hue, beside }) {
  const props = { class: "row", href: link(to), "--share": share?.toFixed(3), "--hue": hue };
  const text = h("span", { class: "text" }, name(title), note && h("small", null, note));
  const end = h("span", { class: "figure" }, figure, chart);
  return h("li", { key: key ?? link(to) }, h("a", props, lead, text, end), beside);
}

export function clusterRow(cluster, more) {
  const own = { lead: dot(cluster), hue: cluster.hue, figure: count(cluster.size) };
  return row({ cluster: cluster.cluster }, cluster.title, { ...own, ...more });
}

/** Largest first, each over a bar of its size. */
export function clusterList(clusters) {
  const largest = clusters[0].size || 1;
  return list(clusters.map((cluster) => clusterRow(cluster, { share: cluster.size / largest })));
}

/** It has its cluster's colour. Without times, it takes one line. */
export function storyRow({ story, label, size, trend, cluster, first_time: first }, world, chart) {
  const { hue } = world.byId.get(cluster) ?? {};
  return row({ story }, label || `Story ${story}`, {
    lead: dot({ hue }),
    note: first && `${counted(size, "document")} since ${dayOrClock(first)}`,
    figure: trend >= RISING ? rise(trend) : !first && count(size),
    hue,
    chart,
  });
}

export const rise = (trend) =>
  h("b", { class: "rise", title: "At least this many times its usual rate" }, times(trend));

/** Takes tags, or records that each have one. */
export function tagChips(tags) {
  const names = new Set(tags.map((each) => each.tag ?? each));
  const chip = (tag) => h("a", { key: tag, href: link({ tag }) }, name(tag));
  return h("div", { class: "chips" }, [...names].map(chip));
}

/** A description list of `{term: value}`, without the values that are false. */
export function terms(values) {
  return Object.entries(values).map(
    ([term, value]) =>
      value !== false && h("div", { key: term }, h("dt", null, term), h("dd", null, value)),
  );
}

export const facts = (values) => h("dl", { class: "facts" }, terms(values));

export const pace = (trend) =>
  Math.abs(trend - 1) < 0.05 ? { rate: "Steady" } : { "usual rate": times(trend) };
