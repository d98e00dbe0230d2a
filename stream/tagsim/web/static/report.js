// A report is this page in one file, with the API's answers inside it.

import { byId } from "./dom.js";
import { tagKey } from "./format.js";

/** In a report: its `title`, `time`, `period` and `answers`. On the live page: null. */
export const REPORT = JSON.parse(byId("report")?.textContent ?? "null");

/** `{value}` or `{error}`. There is one answer for each path, so queries are applied here. */
export function embedded(path, { q, cluster, limit }) {
  // Without the space that `tagPath` may add.
  const value = REPORT.answers[path.replace(/%20(?=\/|$)/, "")];
  if (!value) return { error: { status: 404, message: "this report holds no more about it" } };
  if (path === "tags") {
    const found = value.tags.filter(({ tag }) => tagKey(tag).includes(tagKey(q)));
    const isWhole = ({ tag }) => tagKey(tag) === tagKey(q);
    return { value: { tags: found.sort((a, b) => isWhole(b) - isWhole(a)).slice(0, limit) } };
  }
  if (path !== "stories") return { value };
  const own = value.filter((story) => cluster === undefined || story.cluster === cluster);
  return { value: own.slice(0, limit) };
}
