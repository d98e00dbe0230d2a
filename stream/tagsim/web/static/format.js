// Numbers, times and tags in words. Times are in UTC, as the periods of a history are.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
];
const inUtc = (parts) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...parts }).format;
const MONTH = { year: "numeric", month: "short" };
const [month, day] = [inUtc(MONTH), inUtc({ ...MONTH, day: "numeric" })];
const clock = inUtc({ timeStyle: "short" });

export const count = (number) => whole.format(number);
export const plural = (number, noun) => (number === 1 ? noun : `${noun}s`);
export const counted = (number, noun) => `${count(number)} ${plural(number, noun)}`;
export const times = (trend) => `${trend < 10 ? trend.toFixed(1) : count(trend)}×`;
export const sentence = (text) =>
  `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;

export function percent(share) {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? [];
  return unit ? `${Math.floor(seconds / length)} ${unit} ago` : "just now";
}

/** As exactly as a period in this unit needs: `m`, `h`, `d`, `w` or `mo`. */
export function date(time, unit = "m") {
  const moment = new Date(time);
  if (unit === "mo") return month(moment);
  return "dw".includes(unit) ? day(moment) : `${day(moment)}, ${clock(moment)} UTC`;
}

/** The time of day if it was today, and otherwise the date. */
export function dayOrClock(time) {
  const moment = new Date(time);
  return day(moment) === day(Date.now()) ? `${clock(moment)} UTC` : day(moment);
}

/** What spellings of one tag have in common. The service folds a few more letters. */
export const tagKey = (tag) =>
  tag
    .normalize("NFKC")
    .toLowerCase()
    .replace(/^[\s#]+/, "")
    .trim();

/** A faceted tag such as `works-with::image` is recognised by its last part. */
export const shortTag = (tag) => tag.replace(/^[\w-]+::(?=.)/, "");
