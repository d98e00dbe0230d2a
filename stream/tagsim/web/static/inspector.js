// The side panel: all the clusters, one cluster, or one tag.

import { get, tagPath } from "./api.js";
import { h } from "./dom.js";
import { count, counted, percent, sentence, times } from "./format.js";
import { clusterRow, dot, facts, hint, list, name, tagRow } from "./parts.js";
import { tagLink } from "./selection.js";

const LISTED = 100;
const WEIGHED_TAGS = 7;

export async function fetchDetails({ cluster, tag }) {
  if (cluster !== undefined) return get(`clusters/${cluster}?limit=5`);
  return tag === undefined ? null : get(`${tagPath(tag)}?limit=12`);
}

/** `details` is the outcome of `fetchDetails`, and empty until that has one. */
export function inspector(world, selected, details, query) {
  if (selected.tag !== undefined) {
    const body = details.value && tagBody(details.value, world);
    return panel(`tag ${selected.tag}`, "Tag", h("bdi", null, selected.tag), body, details);
  }
  if (selected.cluster === undefined) return directory(world, query);
  const id = details.value?.cluster ?? selected.cluster;
  const cluster = !details.error && { ...world.byId.get(id), ...details.value };
  const title = cluster.label !== undefined && [dot(cluster), h("bdi", null, cluster.label)];
  const merger = id === selected.cluster ? "" : `, which ${selected.cluster} was merged into`;
  const body = title && clusterBody(cluster, world);
  return panel(selected.cluster, `Cluster ${id}${merger}`, title || "Not found", body, details);
}

function panel(key, kind, title, body, { error }) {
  return [
    h("header", { key: "back" }, h("p", null, kind), h("a", { href: "#" }, "All clusters")),
    h(
      "div",
      { key, class: "scroll" },
      h("h2", { class: "subject" }, title),
      body || hint(error ? sentence(error.message) : "Loading…"),
    ),
  ];
}

function directory(world, query) {
  const found = world.matching(query);
  const rest = found.length - LISTED;
  return [
    h(
      "header",
      { key: "directory" },
      h("h2", null, query.trim() ? counted(found.length, "cluster") + " found" : "Largest first"),
      h("p", null, "documents"),
    ),
    h(
      "div",
      { key: "list", class: "scroll roomy" },
      found.length ? bySize(found) : hint(nothingFound(world, query.trim())),
      rest > 0 && hint(`And ${count(rest)} more. Find a tag to narrow them down.`),
    ),
  ];
}

function nothingFound(world, query) {
  if (!query || !world.clusters.length) return "Clusters will be listed here.";
  const link = h("a", { href: tagLink(query) }, "Look it up as a tag");
  return ["No cluster has it among its main tags. ", link];
}

function bySize(clusters) {
  const row = (each) => clusterRow(each, count(each.size), each.size / (clusters[0].size || 1));
  return list(clusters.slice(0, LISTED).map(row));
}

function section(title, note, content) {
  return h("section", { key: title }, h("h3", null, title, h("small", null, note)), content);
}

function clusterBody({ size, trend, tags, place, recent, hue }, world) {
  const share = percent(size / Math.max(world.status?.documents ?? 0, size, 1));
  const near = (place?.near ?? [])
    .filter(({ cluster }) => world.byId.has(cluster))
    .map(({ cluster, similarity }) => clusterRow(world.byId.get(cluster), similarity.toFixed(2)));
  return h(
    "div",
    { "--hue": hue },
    h(
      "dl",
      { class: "facts" },
      facts({ documents: count(size), "of all": share, trend: times(trend) }),
    ),
    section("Tags", "weight", mainTags(tags)),
    recent && section("Recent documents", "similarity", recentDocuments(recent)),
    near.length > 0 && section("Nearest clusters", "similarity", list(near)),
  );
}

function mainTags(tags) {
  const rows = tags.map(({ tag, weight }) => tagRow(tag, percent(weight), weight / tags[0].weight));
  const rest = rows.splice(WEIGHED_TAGS);
  const summary = h("summary", null, `${rest.length} more`);
  return [list(rows), rest.length > 0 && h("details", null, summary, list(rest))];
}

function recentDocuments(documents) {
  if (!documents.length) return hint("This worker has assigned none lately.");
  return list(
    documents.map(({ id, tags, similarity }) =>
      h(
        "li",
        { key: id, class: "row document" },
        name(id),
        h("span", { class: "figure" }, similarity.toFixed(2)),
        h("small", null, name(tags.join(", "))),
      ),
    ),
  );
}

function tagBody({ tag, count: documents, related }, world) {
  const homes = world.holding(tag);
  const neighbours = related.map(({ tag, explicit, implicit }) => {
    const figures = [h("span", null, percent(explicit)), h("span", null, implicit.toFixed(2))];
    return tagRow(tag, figures, Math.max(implicit, 0));
  });
  const lonely = hint("It has never been seen with another tag.");
  return [
    h(
      "dl",
      { class: "facts" },
      facts({ documents: count(documents), clusters: count(homes.length) }),
    ),
    section("Neighbours", "together, similarity", related.length ? list(neighbours) : lonely),
    homes.length > 0 && section("A main tag of", "documents", bySize(homes)),
  ];
}
