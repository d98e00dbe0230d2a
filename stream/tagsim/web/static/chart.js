// A history as bars: large with its dates, or small beside a row.

import { use } from "./answers.js";
import { h } from "./dom.js";
import { count, counted, date } from "./format.js";
import { section } from "./parts.js";

const UNITS = {
  m: ["minute", 60e3],
  h: ["hour", 3600e3],
  d: ["day", 86_400e3],
  w: ["week", 604_800e3],
  mo: ["month", 2_629_800e3],
};
const SMALL_BARS = 20;
// The small chart of a rise covers so many times its length.
const RISE_SPANS = 3;
// A short history is padded, so that its bars are not slabs.
const MIN_PERIODS = 12;

/** The sections for the cluster, story or tag at `path`, if its documents have times. */
export function history(path) {
  const { value } = use(`${path}/history`);
  if (!value?.points.length) return null;
  return [chart("History", value), value.burst && chart("Its burst", value.burst)];
}

function chart(title, timeline) {
  const { periods, unit, name } = numbered(timeline);
  const peak = periods.reduce((a, b) => (b.documents > a.documents ? b : a));
  const [first, last] = [periods[0], periods.at(-1)];
  const summary = `Most: ${count(peak.documents)}, ${date(peak.time, unit)}`;
  const tip = ({ time, documents }) => `${date(time, unit)}: ${counted(documents, "document")}`;
  const margin = Math.max(MIN_PERIODS - last.place - 1, 0) / 2;
  const dates = [...new Set([first, last])].map(({ time }) => date(time, unit));
  // The ends of a padded chart are not those of its bars.
  const ends = (margin ? [dates.join(" to ")] : dates).map((text) => h("small", null, text));
  return section(
    title,
    `documents ${name}`,
    h(
      "figure",
      { class: "chart" },
      h("small", null, summary),
      bars(periods, -margin, last.place + 1 + margin, { role: "img", "aria-label": summary }, tip),
      h("figcaption", null, ends),
    ),
  );
}

/** The same in a few bars. With `since`, it shows the rise from then on, and a while before. */
export function sparkline(path, since) {
  const { value } = use(`${path}/history`);
  if (!value?.points.length) return null;
  const { periods } = numbered(value);
  const end = periods.at(-1).place;
  const rise = periods.find(({ time }) => Date.parse(time) >= Date.parse(since))?.place ?? end;
  const span = since ? RISE_SPANS * (end + 1 - rise) : end + 1;
  const perBar = Math.ceil(span / SMALL_BARS);
  const sums = Array.from({ length: SMALL_BARS }, (_, place) => ({ place, documents: 0 }));
  for (const { place, documents } of periods) {
    const bar = sums.at(-1 - Math.floor((end - place) / perBar));
    if (bar) bar.documents += documents;
  }
  const filled = sums.filter(({ documents }) => documents > 0);
  return bars(filled, 0, SMALL_BARS, { class: "sparkline", "aria-hidden": "true" });
}

/** The API leaves out empty periods, so each point gets its `place` in time. */
function numbered({ step, points }) {
  const [, steps, unit] = step.match(/(\d+)(\w+)/);
  const [noun, length] = UNITS[unit];
  const since = (time) => Date.parse(time) - Date.parse(points[0].time);
  return {
    unit,
    name: steps === "1" ? `per ${noun}` : `per ${steps} ${noun}s`,
    periods: points.map((one) => ({ ...one, place: Math.round(since(one.time) / steps / length) })),
  };
}

function bars(periods, start, end, props, tip) {
  const most = Math.max(...periods.map(({ documents }) => documents));
  const bar = (period) => {
    const [x, height] = [period.place, Math.max(period.documents / most, 0.02)];
    return h(
      "g",
      { key: x },
      tip && [h("title", null, tip(period)), h("rect", { class: "slot", x, width: 1, height: 1 })],
      h("rect", { x: x + 0.08, y: 1 - height, width: 0.84, height }),
    );
  };
  const viewBox = `${start} 0 ${end - start} 1`;
  return h("svg", { viewBox, preserveAspectRatio: "none", ...props }, periods.map(bar));
}
