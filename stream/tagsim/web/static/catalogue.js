// The rest of a report, to be read through or printed: every cluster in full, and what rose when.

import { history } from "./chart.js";
import { members } from "./documents.js";
import { h } from "./dom.js";
import { counted, percent } from "./format.js";
import { periodOf, riserRow } from "./now.js";
import { dot, list, tagChips } from "./parts.js";
import { REPORT } from "./report.js";
import { link } from "./selection.js";

export const catalogue = (world) => [
  world.groups.filter(isFilled).map(groupChapter),
  risers(world),
];

const isFilled = ({ size }) => size > 0;
const amount = (size) =>
  `${counted(size, "document")}, ${percent(size / REPORT.answers.overview.documents)} of all`;

function chapter(title, note, cards) {
  return [h("h2", null, title, h("small", null, note)), h("div", { class: "cards" }, cards)];
}

function card(title, hue, ...content) {
  return h("article", { class: "card", "--hue": hue }, h("h3", { class: "title" }, title), content);
}

function groupChapter(group) {
  const cards = group.clusters.filter(isFilled).map(clusterCard);
  return chapter([dot(group), h("bdi", null, group.title)], amount(group.size), cards);
}

function clusterCard({ cluster, title, size, hue, tags }) {
  return card(
    h("a", { href: link({ cluster }) }, h("bdi", null, title)),
    hue,
    h("p", { class: "kind" }, `Cluster ${cluster}: ${amount(size)}`),
    tagChips(tags),
    history(`clusters/${cluster}`),
    members(`clusters/${cluster}`, { cluster }),
  );
}

function risers(world) {
  const all = REPORT.answers.trends.toSorted((a, b) => a.since.localeCompare(b.since));
  const cards = [...new Set(all.map(periodOf))].map((period) => {
    const own = all.filter((riser) => periodOf(riser) === period);
    return card(period, undefined, list(own.map((riser) => riserRow(riser, world))));
  });
  const note = "3× means at least three times its rate until then";
  return cards.length > 0 && chapter(`What rose, by ${REPORT.period}`, note, cards);
}
