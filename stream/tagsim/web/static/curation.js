// Naming, pinning, merging, ignoring and aliasing. Each change is a request, and so is its undoing.

import { expire, redraw, use } from "./answers.js";
import { ApiError, LOCKED, send, tagPath } from "./api.js";
import { byId, h, render } from "./dom.js";
import { sentence, tagKey } from "./format.js";
import { button, hint, list, quoted, row, section, waiting } from "./parts.js";
import { REPORT } from "./report.js";
import { useTags } from "./search.js";
import { link, selection } from "./selection.js";

const PROPOSALS = 30;

const describe = (cluster, fields) => ["PATCH", `clusters/${cluster}`, fields];
const merge = (cluster, into) => ["POST", `clusters/${cluster}/merge`, { into }];
const unmerge = (cluster) => ["DELETE", `clusters/${cluster}/merge`];
const setRule = (tag, { ignore, alias } = {}) =>
  ignore || alias
    ? ["PUT", `${tagPath(tag)}/rule`, ignore ? { ignore } : { alias }]
    : ["DELETE", `${tagPath(tag)}/rule`];
const useCuration = () => use("curation");

/** The name of the form that is open, and what is typed in it. */
let [open, typed] = [null, ""];
let busy = false;
addEventListener("hashchange", () => (open = null));

/** Send a request, and say how it went. `undo` is the request that takes it back. */
async function change(request, done, undo) {
  if (busy) return;
  busy = true;
  say("Saving…");
  try {
    const answer = await send(...request);
    // A cluster whose merge is undone comes back under a new id.
    if (String(request) === String(unmerge(selection().cluster))) {
      location.replace(link({ cluster: answer.cluster }));
    }
    open = null;
    say(done, undo && button("Undo", () => change(undo, "Undone.")));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const mayPass = error.status === 0 || error.status >= 500;
    say(
      error.status === 401 ? LOCKED : sentence(error.message),
      mayPass && button("Try again", () => change(request, done, undo)),
    );
  } finally {
    busy = false;
    expire();
  }
}

function say(text, action) {
  const close = button("×", () => render(byId("toast")), { "aria-label": "Dismiss" });
  render(byId("toast"), h("p", null, text), action, close);
}

export function clusterTools({ cluster, title, name, pinned }, near, world) {
  if (REPORT) return null;
  const rename = (text) => {
    const done = text ? ["Named ", quoted(text), "."] : "The name is removed.";
    change(
      describe(cluster, { name: text || null }),
      done,
      describe(cluster, { name: name ?? null }),
    );
  };
  const pin = () => {
    const done = pinned ? "Unpinned." : "Pinned: it will not be split, merged or retired.";
    change(
      describe(cluster, { pinned: !pinned }),
      done,
      describe(cluster, { pinned: Boolean(pinned) }),
    );
  };
  const mergeInto = (into) =>
    change(merge(cluster, Number(into)), ["Merged ", quoted(title), "."], unmerge(cluster));
  const others = [...new Set([...near, ...world.clusters])].filter(
    (each) => each.cluster !== cluster,
  );
  const options = others.map((each) =>
    h("option", { key: each.cluster, value: each.cluster }, each.title),
  );
  // Sizes change their order, and a list must hold still while it is chosen from.
  options.push(
    ...options.splice(near.length).sort((a, b) => a.children[0].localeCompare(b.children[0])),
  );
  return [
    h(
      "div",
      { class: "tools" },
      opener("Rename"),
      button(pinned ? "Unpin" : "Pin", pin, {
        title: "A pinned cluster is not split, merged or retired",
      }),
      others.length > 0 && opener("Merge"),
    ),
    form(
      "Rename",
      "Save",
      rename,
      h("input", {
        name: "value",
        value: name ?? "",
        "aria-label": "Name",
        placeholder: "A name",
        maxlength: 200,
      }),
    ),
    form(
      "Merge",
      "Merge into it",
      mergeInto,
      h("select", { name: "value", "aria-label": "The cluster to merge into" }, options),
    ),
  ];
}

/** The `tools` for a tag, and its `rule` if it has one. `found` is what the service knows of it. */
export function tagTools(tag, found) {
  if (REPORT) return {};
  const rule = useCuration().value?.rules.find((rule) => tagKey(rule.tag) === tagKey(tag));
  if (rule) {
    const text = hint(quoted(tag), " is ", ruleText(rule), ".");
    return { rule, tools: h("div", { class: "tools" }, text, ruleUndo(rule)) };
  }
  if (!found) return {};
  const offered = open === "Alias" && (typed ? useTags(typed, 8).value?.tags : found.related);
  const oninput = ({ target }) => {
    typed = target.value.trim();
    redraw();
  };
  const props = { name: "value", list: "aliases", required: true, autocomplete: "off", oninput };
  const field = [
    h("input", {
      ...props,
      "aria-label": "The tag to read it as",
      placeholder: "Read it as this tag",
    }),
    h(
      "datalist",
      { id: "aliases" },
      (offered || []).map(({ tag }) => h("option", { value: tag })),
    ),
  ];
  const tools = [
    h(
      "div",
      { class: "tools" },
      button("Ignore", () => applyRule(tag, { ignore: true })),
      opener("Alias"),
    ),
    form("Alias", "Save", (alias) => alias && applyRule(tag, { alias }), field),
  ];
  return { tools };
}

/** Everything that people have changed, each with its undoing. */
export function corrections(world) {
  const answer = useCuration();
  if (!answer.value) return waiting(answer);
  const { names, pins, merges, rules } = answer.value;
  const titleOf = (cluster) => world.byId.get(cluster)?.title ?? `Cluster ${cluster}`;
  const edit = (cluster, title, note, undo, redo) =>
    row({ cluster }, title, { note, beside: button("Undo", () => change(undo, "Undone.", redo)) });
  const lists = {
    Names: names.map(({ cluster, name }) =>
      edit(cluster, name, null, describe(cluster, { name: null }), describe(cluster, { name })),
    ),
    Pins: pins.map((id) =>
      edit(id, titleOf(id), null, describe(id, { pinned: false }), describe(id, { pinned: true })),
    ),
    Merges: merges.map(({ cluster, into, name }) =>
      edit(
        cluster,
        name ?? `Cluster ${cluster}`,
        ["into ", h("bdi", null, titleOf(into))],
        unmerge(cluster),
      ),
    ),
    "Tag rules": rules.map((rule) =>
      row({ tag: rule.tag }, rule.tag, { note: ruleText(rule), beside: ruleUndo(rule) }),
    ),
  };
  const made = Object.entries(lists).filter(([, rows]) => rows.length);
  const start = h("a", { href: link({}) }, "Open a cluster");
  return [
    made.map(([title, rows]) => section(title, null, list(rows))),
    !made.length &&
      hint(
        start,
        " to name, pin or merge it, or a tag to ignore or alias it. Each edit can be undone here.",
      ),
    proposals(),
  ];
}

function proposals() {
  // They are costly, so they are asked for again only after an edit.
  const answer = use("synonyms", { limit: PROPOSALS }, 0);
  const rows = answer.value?.map(({ tag, alias }) =>
    row({ tag }, tag, {
      note: ["may be the same as ", quoted(alias)],
      beside: button("Alias", () => applyRule(tag, { alias })),
    }),
  );
  return (
    rows?.length !== 0 && section("Proposed aliases", null, rows ? list(rows) : waiting(answer))
  );
}

const applyRule = (tag, rule) =>
  change(setRule(tag, rule), [quoted(tag), " is ", ruleText(rule), "."], setRule(tag));

const ruleText = ({ ignore, alias, option }) => [
  ignore ? "ignored" : ["read as ", quoted(alias)],
  option && ", by an option of the service",
];

const ruleUndo = (rule) =>
  !rule.option &&
  button("Undo", () => change(setRule(rule.tag), "Undone.", setRule(rule.tag, rule)));

function opener(name) {
  const toggle = () => {
    [open, typed] = [open === name ? null : name, ""];
    redraw();
    requestAnimationFrame(() => document.querySelector(".edit [name]")?.focus());
  };
  return button(`${name}…`, toggle, { "aria-expanded": String(open === name) });
}

function form(name, action, submit, field) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(new FormData(event.target).get("value").trim());
  };
  return (
    open === name &&
    h(
      "form",
      { key: name, class: "edit", onsubmit },
      field,
      h("button", { class: "primary" }, action),
    )
  );
}
