// Reads tags as people type them, and guesses what an unknown one was meant to be.

import { shortTag, tagKey } from "./format.js";
import { useTags } from "./search.js";

const [MIN_RESPELLED, CANDIDATES] = [4, 100];
// A tag in quotes may hold anything. Otherwise it ends at a separator, or at the next hashtag.
const TAG = /\s*(?:("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*")|((?:(?!\s#)[^,;，、；])+))/g;

export function parse(text) {
  const found = [...text.replace(/[\0-\x1f]/g, " ").matchAll(TAG)];
  const tags = found.map(([, quoted, bare]) => (quoted ? JSON.parse(quoted) : bare.trim()));
  return [...new Map(tags.filter(tagKey).map((tag) => [tagKey(tag), tag])).values()];
}

const written = (tag) => (parse(tag)[0] === tag ? tag : JSON.stringify(tag));
export const typed = (tags) => tags.map(written).join(", ");

/** Text that is no tag may be a name as the map prints it, or several tags with spaces between. */
export function reread(text, { clusters }) {
  const named = clusters.find(({ name }) => name && tagKey(name) === tagKey(text));
  if (named) return named.tags.slice(0, 3).map(({ tag }) => tag);
  // Tags may share their last part, and the map prints the one that weighs most.
  const main = clusters.flatMap(({ tags }) => tags).sort((a, b) => b.weight - a.weight);
  const whole = (word) => main.find(({ tag }) => tagKey(shortTag(tag)) === tagKey(word))?.tag;
  if (whole(text) || holding(text).length) return whole(text) ?? text;
  return text.split(/\s+/).map((word) => whole(word) ?? word);
}

export const offersFor = (text) => (holding(text).length ? holding(text) : respellings(text));

const holding = (text) => useTags(text, CANDIDATES).value?.tags ?? [];

/** The tags that are one slip of the finger from a text. A slip leaves one half of it whole. */
function respellings(text) {
  const key = tagKey(text);
  if (key.length < MIN_RESPELLED) return [];
  const middle = Math.floor(key.length / 2);
  return [key.slice(0, middle), key.slice(middle + 1)]
    .flatMap((half) => holding(half))
    .filter(({ tag }) => isOneSlip(key, tagKey(tag)));
}

/** Whether one letter was added, dropped or changed, or two were swapped. */
function isOneSlip(a, b) {
  while (a && a[0] === b[0]) [a, b] = [a.slice(1), b.slice(1)];
  while (a && a.at(-1) === b.at(-1)) [a, b] = [a.slice(0, -1), b.slice(0, -1)];
  return Math.max(a.length, b.length) <= 1 || (a.length === 2 && b === a[1] + a[0]);
}
