// The API's latest answers. A view names what it needs while it is drawn, and the page is drawn
// again when that arrives. So an answer can only ever be shown under its own question.

import { ApiError, get } from "./api.js";
import { embedded, REPORT } from "./report.js";

const MAX_ENTRIES = 300;
// Costly answers are asked for again after this many ticks.
const SLOW_TICKS = 5;

/** By question, least recently used first. */
const entries = new Map();
let [ticks, changes] = [0, 0];

export const events = new EventTarget();
export const redraw = () => events.dispatchEvent(new Event("change"));

/** Time has passed, and answers age. */
export function tick() {
  ticks++;
  redraw();
}

/** The user has changed something, so every answer is out of date. */
export function expire() {
  changes++;
  redraw();
}

/**
 * `{value, error}`, both undefined at first. It asks again whenever `version` differs, and after
 * an error at each tick. A value outlives an outage, but not the news that its subject is gone.
 */
export function use(path, query = {}, version = Math.floor(ticks / SLOW_TICKS)) {
  if (REPORT) return embedded(path, query);
  const key = JSON.stringify([path, query]);
  const entry = entries.get(key) ?? {};
  entries.delete(key);
  entries.set(key, entry);
  if (entries.size > MAX_ENTRIES) entries.delete(entries.keys().next().value);

  const wanted = `${changes} ${version}`;
  const isStale = entry.version !== wanted || (entry.error && entry.tick !== ticks);
  if (isStale && !entry.loading) {
    Object.assign(entry, { version: wanted, tick: ticks, loading: load(entry, path, query) });
  }
  return entry;
}

/** Like `use`, for cheap answers that change with every document. */
export const useLive = (path, query) => use(path, query, ticks);

/** Resolves once every question so far has its answer. */
export const settled = () => Promise.all([...entries.values()].map(({ loading }) => loading));

/** What `pick` finds in any earlier answer. It names a thing whose own answer is missing. */
export function recall(pick) {
  return [...entries.values()].map(({ value }) => value && pick(value)).findLast(Boolean);
}

export const isGone = (error) => [404, 410].includes(error?.status);

async function load(entry, path, query) {
  try {
    Object.assign(entry, { value: await get(path, query), error: undefined });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    Object.assign(entry, { error, value: isGone(error) ? undefined : entry.value });
  } finally {
    entry.loading = null;
  }
  redraw();
}
