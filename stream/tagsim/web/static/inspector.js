// The side panel. It shows one view: a list, search results, or one thing's details.
//
// A view has a `body`, and either its own `header` or a `kind`, `title` and `hue`. Its `group` or
// `parent` cluster is a way back. On the map, its `cluster` is marked and only its `lit` stay lit.

import { directory } from "./directory.js";
import { documentView } from "./documents.js";
import { h } from "./dom.js";
import { dot, name } from "./parts.js";
import { searchView } from "./search.js";
import { link } from "./selection.js";
import { clusterView, groupView, storyView, tagView } from "./subjects.js";

const VIEWS = {
  document: documentView,
  story: storyView,
  tag: tagView,
  cluster: clusterView,
  group: groupView,
};

export function viewOf(world, selected, query) {
  const kind = Object.keys(VIEWS).find((kind) => kind in selected);
  if (kind) return VIEWS[kind](world, selected);
  return query && !selected.list ? searchView(world, query) : directory(world, selected);
}

export function inspector(view, query) {
  const { header, kind, title, hue, body } = view;
  const subject = !header && [
    h("p", { class: "kind" }, kind),
    h("h2", { class: "subject" }, hue !== undefined && dot(view), h("bdi", { title }, title)),
  ];
  return [
    h("header", null, header ?? trail(view, query)),
    h("div", { key: location.hash, class: "scroll", "--hue": hue }, subject, body),
  ];
}

function trail({ parent, group = parent?.group }, query) {
  const step = (to, text) => h("a", { key: link(to), href: link(to) }, name(text));
  return h(
    "nav",
    { class: "trail", "aria-label": "Back to" },
    step({}, query ? "Results" : "All"),
    group?.clusters.length > 1 && step({ group: group.clusters[0].cluster }, group.title),
    parent && step({ cluster: parent.cluster }, parent.title),
  );
}
