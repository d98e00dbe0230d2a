// The views of one group, cluster, story or tag. `inspector.js` says what a view is.

import { isGone, recall, use, useLive } from "./answers.js";
import { tagPath } from "./api.js";
import { history } from "./chart.js";
import { clusterTools, tagTools } from "./curation.js";
import { memberPage, members, ORDERS } from "./documents.js";
import { h } from "./dom.js";
import { count, date, percent, plural } from "./format.js";
import {
  clusterList,
  facts,
  hint,
  list,
  pace,
  row,
  section,
  storyRow,
  tagChips,
  waiting,
} from "./parts.js";
import { link } from "./selection.js";
import { titleOf } from "./world.js";

const FEW_STORIES = 5;
export const ALL_STORIES = 1000;
export const WHY_EMPTY =
  "The model keeps a place for these tags, but no document is there now. " +
  "That is usual when --k is above the number of topics.";

const amount = (size) => ({ [plural(size, "document")]: count(size) });
const shareOf = (size) =>
  percent(size / Math.max(useLive("overview").value?.documents ?? 0, size, 1));

export function groupView(world, { group: id }) {
  const group = world.byId.get(id)?.group;
  if (!group) return clusterView(world, { cluster: id });
  const { title, hue, size, clusters } = group;
  const body = [
    facts({
      ...amount(size),
      "of all": shareOf(size),
      [plural(clusters.length, "cluster")]: clusters.length,
    }),
    section("Clusters", "documents", clusterList(clusters)),
  ];
  return { kind: "Group", title, hue, body, lit: clusters };
}

export function clusterView(world, selected) {
  // The list has every live cluster. The service is asked what became of any other.
  const answer = world.byId.has(selected.cluster) ? {} : use(`clusters/${selected.cluster}`);
  const id = answer.value?.cluster ?? selected.cluster;
  const cluster = world.byId.get(id) ?? answer.value;
  if (!cluster) return formerCluster(id, answer, world);

  const kind = [
    `Cluster ${id}`,
    id !== selected.cluster && `, which ${selected.cluster} was merged into`,
    cluster.pinned && ", pinned",
  ];
  const near = (cluster.place?.near ?? []).flatMap((each) => world.byId.get(each.cluster) ?? []);
  const view = {
    kind,
    title: titleOf(cluster),
    hue: cluster.hue,
    cluster,
    lit: [cluster, ...near],
  };
  const path = `clusters/${id}`;
  if (selected.list in ORDERS)
    return { ...view, parent: cluster, body: memberPage(path, selected) };
  if (selected.list === "stories")
    return { ...view, parent: cluster, body: stories(id, ALL_STORIES, world) };
  const body = [
    clusterTools(cluster, near, world),
    facts({ ...amount(cluster.size), "of all": shareOf(cluster.size), ...pace(cluster.trend) }),
    !cluster.size && hint(WHY_EMPTY),
    section("Main tags", "most telling first", tagChips(cluster.tags)),
    history(path),
    stories(id, FEW_STORIES, world),
    cluster.size > 0 && members(path, { cluster: id }),
    near.length > 0 && section("Nearest clusters", "documents", clusterList(world.among(near))),
  ];
  return { ...view, body, group: cluster.group };
}

/** One that is retired or out of reach, as it was last heard of. */
function formerCluster(id, answer, world) {
  const isIt = (record) => record.cluster === id && record.weight !== undefined;
  use("events", {}, world.version);
  const last = recall((records) => Array.isArray(records) && records.find(isIt));
  const retired = answer.error?.status === 410;
  const body = [
    retired
      ? hint("It was retired, because its documents faded, left or were deleted.")
      : waiting(answer),
    last && [
      facts({ "documents when last seen": count(last.size) }),
      section("Main tags", null, tagChips(last.tags)),
    ],
  ];
  return { kind: `Cluster ${id}`, title: titleOf(last ?? { cluster: id }), body };
}

function stories(cluster, limit, world) {
  const found = use("stories", { cluster, limit: Math.min(limit + 1, ALL_STORIES) }).value;
  if (!found?.length) return null;
  const all =
    found.length > limit && h("a", { href: link({ cluster, list: "stories" }) }, "See all");
  return section(
    "Stories",
    all,
    list(found.slice(0, limit).map((story) => storyRow(story, world))),
  );
}

export function storyView(world, selected) {
  const answer = useLive(`stories/${selected.story}`);
  const isIt = ({ story }) => story === selected.story;
  const story = answer.value ?? recall((records) => Array.isArray(records) && records.find(isIt));
  const id = story?.story ?? selected.story;
  const [path, cluster] = [`stories/${id}`, world.byId.get(story?.cluster)];
  const kind = id === selected.story ? "Story" : `Story, which ${selected.story} was merged into`;
  const view = {
    kind,
    title: story?.label || `Story ${id}`,
    hue: cluster?.hue,
    cluster,
    parent: cluster,
  };
  if (selected.list in ORDERS) return { ...view, body: memberPage(path, selected) };
  const ended = answer.error?.status === 410;
  const body = [
    !answer.value && (ended ? hint("This story has ended.") : waiting(answer)),
    story && [
      facts({ ...amount(story.size), ...pace(story.trend) }),
      story.first_time && hint(`From ${date(story.first_time)} to ${date(story.last_time)}.`),
      section("Main tags and words", null, tagChips(story.tags)),
    ],
    answer.value && history(path),
    (answer.value || ended) && members(path, { story: id }),
  ];
  return { ...view, body };
}

export function tagView(world, { tag }) {
  const answer = use(tagPath(tag), { limit: 12 });
  const found = answer.value;
  const [homes, cluster] = [world.holding(found?.tag ?? tag), world.byId.get(found?.cluster)];
  const others = homes.filter((home) => home !== cluster);
  const { tools, rule } = tagTools(tag, found);
  const body = [
    tools,
    found ? tagAmount(found) : !(rule && isGone(answer.error)) && waiting(answer),
    found && history(tagPath(found.tag)),
    cluster && section("Its cluster", "documents", clusterList([cluster])),
    others.length > 0 &&
      section(cluster ? "Also a main tag of" : "A main tag of", "documents", clusterList(others)),
    found?.related && section("Goes with", "documents in common", neighbours(found.related)),
  ];
  return { kind: "Tag", title: found?.tag ?? tag, hue: cluster?.hue, body, cluster, lit: homes };
}

function tagAmount({ documents, count: weight }) {
  if (documents === null) {
    return facts({ "documents, with older ones counting less": count(weight) });
  }
  const { remembered, documents: all } = useLive("overview").value ?? {};
  if (remembered && remembered < all) {
    return facts({ [`of the latest ${count(remembered)} documents`]: count(documents) });
  }
  return facts({ ...amount(documents), "of all": shareOf(documents) });
}

function neighbours(related) {
  if (!related.length) return hint("It has never been seen with another tag.");
  const most = Math.max(...related.map(({ explicit }) => explicit)) || 1;
  const rows = related
    .toSorted((a, b) => b.explicit - a.explicit)
    .map(({ tag, explicit }) =>
      row({ tag }, tag, { figure: percent(explicit), share: explicit / most }),
    );
  return [list(rows), hint("Of the documents that hold either tag, this share holds both.")];
}
