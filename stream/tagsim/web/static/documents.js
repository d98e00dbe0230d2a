// Lists of documents, and one document with those like it.

import { isGone, recall, use, useLive } from "./answers.js";
import { documentPath } from "./api.js";
import { h } from "./dom.js";
import { date } from "./format.js";
import { clusterRow, hint, list, row, section, storyRow, tagChips, waiting } from "./parts.js";
import { REPORT } from "./report.js";
import { link } from "./selection.js";

export const ORDERS = { typical: "Typical documents", newest: "Newest documents" };
const [FEW, PAGE] = [5, 50];
// Kept fields have their users' names. These are tried first, in order.
const TITLE_NAMES = [/title|headline|subject/i, /text|summary|description|body|content/i];
const LINK_NAMES = [/^(url|uri|link|permalink|href)$/i, /^(?!.*(image|thumb|avatar)).*(url|link)/i];

/** The first members of the cluster or story at `path`, whose link has the fields `owner`. */
export function members(path, owner) {
  return Object.entries(ORDERS).map(([order, title]) => {
    if (REPORT && order !== "typical") return null;
    const ask = order === "newest" ? useLive : use;
    const answer = ask(`${path}/documents`, { order, limit: FEW });
    const all = h("a", { href: link({ ...owner, list: order }) }, "See all");
    return section(title, !REPORT && answer.value?.next && all, documentList(answer));
  });
}

/** One page of them. `selected` has the owner, the order as `list`, and maybe `after`. */
export function memberPage(path, selected) {
  const { list: order, after } = selected;
  const answer = use(`${path}/documents`, { order, after, limit: PAGE });
  const next = answer.value?.next;
  const more = next && h("a", { href: link({ ...selected, after: next }) }, `Next ${PAGE}`);
  return section(ORDERS[order], null, documentList(answer), more && hint(more));
}

export function documentView(world, { document: id }) {
  const answer = use(documentPath(id));
  const known = answer.value ?? recall(({ documents }) => documents?.find?.((d) => d.id === id));
  const view = { kind: "Document", title: known ? titleOf(known) : id };
  if (!known || isGone(answer.error)) return { ...view, body: waiting(answer) };

  const cluster = world.byId.get(known.cluster);
  const story = known.story && use(`stories/${known.story}`).value;
  const fields = [["id", id], known.time && ["time", date(known.time)], ...fieldsOf(known)];
  const body = [
    h(
      "dl",
      { class: "fields" },
      fields.filter((each) => each && each[1] !== view.title).map(field),
    ),
    section("Tags", null, known.tags.length ? tagChips(known.tags) : hint("It has none.")),
    section("Cluster", null, cluster ? list([clusterRow(cluster)]) : hint("It fits none.")),
    story && story.size > 1 && section("Story", null, list([storyRow(story, world)])),
    !REPORT && section("Documents like it", null, documentList(use(`${documentPath(id)}/similar`))),
  ];
  return { ...view, body, cluster, parent: cluster };
}

function documentList(answer) {
  if (!answer.value) return waiting(answer);
  const { documents } = answer.value;
  return documents.length ? list(documents.map(documentRow)) : hint("None is remembered.");
}

export function documentRow(record) {
  const { id, time, tags } = record;
  const [title, address] = [titleOf(record), addressOf(record)];
  const note = [time && `${date(time)} · `, h("bdi", null, tags.join(", "))];
  const props = { class: "source", title: address, "aria-label": `Open the source of ${title}` };
  const beside = address && outside(address, "↗", { ...props, tabindex: -1 });
  return row({ document: id }, title, { note, beside });
}

const fieldsOf = ({ fields }) => Object.entries(fields).filter(([, value]) => value !== null);
const isAddress = (value) => typeof value === "string" && /^https?:\/\/\S+$/i.test(value.trim());

function field([name, value]) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const shown = isAddress(value) ? outside(value, value) : h("bdi", null, text);
  return [h("dt", null, name), h("dd", null, shown)];
}

const outside = (href, text, props) =>
  h("a", { href, target: "_blank", rel: "noopener noreferrer", ...props }, text);

/** Without a telling name, the longest text is taken. */
function titleOf(record) {
  const texts = fieldsOf(record)
    .filter(([, value]) => typeof value === "string" && value.trim() && !isAddress(value))
    .sort((a, b) => b[1].length - a[1].length);
  return preferred(texts, TITLE_NAMES) ?? record.id;
}

function addressOf(record) {
  const addresses = [...fieldsOf(record), ["id", record.id]].filter(([, each]) => isAddress(each));
  return preferred(addresses, LINK_NAMES);
}

function preferred(fields, patterns) {
  const named = patterns.map((pattern) => fields.find(([name]) => pattern.test(name)));
  return (named.find(Boolean) ?? fields[0])?.[1];
}
