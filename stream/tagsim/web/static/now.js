// What is rising now, and in a report what rose in each period.

import { use, useLive } from "./answers.js";
import { tagPath } from "./api.js";
import { sparkline } from "./chart.js";
import { h } from "./dom.js";
import { ago, count, counted, date } from "./format.js";
import { dot, hint, list, rise, row, storyRow, waiting } from "./parts.js";
import { REPORT } from "./report.js";
import { RISING } from "./world.js";

const LISTED = 10;
const UNITS = { hour: "h", day: "d", week: "w", month: "mo" };
// Documents whose own times are further behind than this are an archive, and it is said.
const BEHIND_MS = 3_600_000;

export function now(world) {
  const [stories, trends] = [
    useLive("stories", { limit: LISTED }),
    useLive("trends", { limit: LISTED }),
  ];
  const isRising = stories.value?.[0]?.trend >= RISING;
  const shown = stories.value?.filter(({ trend }) => !isRising || trend >= RISING);
  const storyRows = shown?.map((story) =>
    storyRow(story, world, sparkline(`stories/${story.story}`)),
  );
  const risers = trends.value?.toSorted((a, b) => b.trend - a.trend).slice(0, LISTED);
  const riserRows = risers?.map((riser) =>
    riserRow(riser, world, REPORT && `${periodOf(riser)}: `),
  );
  return [
    column(
      "stories",
      isRising ? "Rising stories" : "Largest stories",
      storyRows,
      stories,
      "No story has gathered support, or stories are off.",
    ),
    column(
      "trending",
      REPORT ? "What rose most" : "Rising tags and clusters",
      riserRows,
      trends,
      whyNone(),
    ),
  ];
}

function whyNone() {
  if (!REPORT) return "Nothing is rising just now.";
  return REPORT.period
    ? "Nothing rose by more than chance explains."
    : "The documents have no times.";
}

function column(id, title, rows, answer, none) {
  const body = rows ? (rows.length ? list(rows) : hint(none)) : waiting(answer);
  return h(
    "div",
    { id, class: "column" },
    h("h3", null, title),
    h("div", { class: "scroll", tabindex: -1 }, body),
  );
}

/** Of a riser in a report. */
export const periodOf = ({ since }) =>
  (REPORT.period === "week" ? "Week of " : "") + date(since, UNITS[REPORT.period]);

export function riserRow(
  { tag, cluster: id, label, trend, documents, expected, since },
  world,
  when,
) {
  const cluster = world.byId.get(id);
  const usual = expected < 1 ? "under 1" : count(expected);
  return row(tag ? { tag } : { cluster: id }, cluster?.title ?? label, {
    key: `${when} ${id} ${tag}`,
    lead: tag ? h("span", { class: "hash" }, "#") : dot(cluster ?? {}),
    note: [when, `${counted(documents, "document")}, usually ${usual}`],
    chart: !REPORT && sparkline(tag ? tagPath(tag) : `clusters/${id}`, since),
    figure: rise(trend),
  });
}

export function lastDocument() {
  const { last_arrival: arrival, document_time: time } = useLive("overview").value ?? {};
  if (REPORT || !arrival) return time && `Documents up to ${date(time)}`;
  const isBehind = time && Date.parse(arrival) - Date.parse(time) > BEHIND_MS;
  return `Last document ${ago(arrival)}${isBehind ? `, dated ${date(time)}` : ""}`;
}
