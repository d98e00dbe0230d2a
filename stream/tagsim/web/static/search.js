// What matches the text in the search field: tags, clusters, and the document with that id.

import { use } from "./answers.js";
import { documentPath } from "./api.js";
import { documentRow } from "./documents.js";
import { h } from "./dom.js";
import { count, tagKey } from "./format.js";
import { clusterList, dot, hint, list, row, section, waiting } from "./parts.js";
import { REPORT } from "./report.js";

const MAX_TAGS = 50;

export const useTags = (q, limit) => use("tags", { q, limit });

export function searchView(world, text) {
  const answer = useTags(text, MAX_TAGS);
  const tags = answer.value?.tags ?? [];
  const record = use(documentPath(text)).value;
  // A report lists only the commonest tags, so there a cluster's main tags are searched too.
  const words = ({ title, tags }) => [title, ...(REPORT ? tags.map(({ tag }) => tag) : [])];
  const matches = (word) => tagKey(word).includes(tagKey(text));
  const isWhole = (word) => tagKey(word) === tagKey(text);
  const named = world.clusters
    .filter((cluster) => words(cluster).some(matches))
    .sort((a, b) => isWhole(b.title) - isWhole(a.title));
  const found = [
    record?.id !== undefined && section("Document", null, list([documentRow(record)])),
    tags.length > 0 && section("Tags", "documents", list(tags.map((tag) => tagRow(tag, world)))),
    named.length > 0 && section("Clusters", "documents", clusterList(named)),
  ];
  // Enter opens the first result, and a tag or a name that is the whole text is the likeliest one.
  if (tags.length && isWhole(tags[0].tag)) found.unshift(...found.splice(1, 1));
  else if (named.length && isWhole(named[0].title)) found.unshift(found.pop());
  const nothing = REPORT
    ? "Nothing in this report matches."
    : "No tag holds this text, and no document has it as its id.";
  return {
    header: h("h2", null, "Results"),
    body: [found, answer.value ? !found.some(Boolean) && hint(nothing) : waiting(answer)],
    lit: answer.value && world.among([...tags, ...named, record ?? {}]),
  };
}

function tagRow({ tag, documents, count: weight, cluster: id }, world) {
  const cluster = world.byId.get(id);
  const note = cluster ? [dot(cluster), h("bdi", null, cluster.title)] : "in no cluster";
  return row({ tag }, tag, {
    note,
    figure: documents === null ? `about ${count(weight)}` : count(documents),
  });
}
