// The totals, the state of the connection, and what stands in for an empty map.

import { useLive } from "./answers.js";
import { LOCKED, ROOT } from "./api.js";
import { byId, h, render } from "./dom.js";
import { count, date, plural, sentence } from "./format.js";
import { terms } from "./parts.js";
import { REPORT } from "./report.js";

const RETRYING = "This page keeps trying, and shows what it last saw.";

export function drawStatus(world, paused) {
  const [status, clusters, overview] = ["status", "clusters", "overview"].map((path) =>
    useLive(path),
  );
  const failure = clusters.error ?? status.error;
  const { state, word, notice } = connection(status.value, failure, paused);
  document.body.dataset.state = state;
  render(byId("connection"), word);
  render(byId("notice"), notice);
  render(byId("pause"), paused ? "Resume" : "Pause");
  render(byId("totals"), overview.value && totals(overview.value, world));
  render(byId("blank"), !world.clusters.length && blank(clusters.value, overview.value, failure));
}

function connection(status, failure, paused) {
  if (REPORT) return { state: "report", word: `Made on ${date(REPORT.time, "d")}` };
  if (paused) return { state: "paused", word: "Paused" };
  if (failure?.status === 401) return { state: "down", word: "Locked", notice: LOCKED };
  if (failure) {
    const [state, word] = failure.status === 503 ? ["waiting", "Starting"] : ["down", "Offline"];
    return { state, word, notice: `${sentence(failure.message)} ${RETRYING}` };
  }
  if (!status) return { state: "waiting", word: "Connecting" };
  if (status.ready) return { state: "live", word: "Live" };
  const notice = "The worker is recovering, or waiting for the broker. This is its last model.";
  return { state: "waiting", word: "Recovering", notice };
}

function totals({ documents, unassigned, tags }, { clusters }) {
  return terms({
    [plural(documents, "document")]: count(documents),
    [plural(clusters.length, "cluster")]: count(clusters.length),
    "in no cluster": unassigned > 0 && count(unassigned),
    [plural(tags, "tag")]: count(tags),
  });
}

function blank(clusters, overview, failure) {
  if (!clusters)
    return h("p", null, failure ? "The map appears once the service answers." : "Loading…");
  const heading = h("h3", null, "No clusters yet");
  if (REPORT) return heading;
  const url = ROOT.href.slice(0, -1);
  const header = '-H "Authorization: Bearer $TAGSIM_TOKEN"';
  return [
    heading,
    overview?.documents > 0 && h("p", null, "Too few of the documents so far share their tags."),
    h("p", null, "Send a file of your own, such as JSON Lines with records like this:"),
    h("code", null, '{"id": "q17", "tags": ["bread", "yeast"]}'),
    h("p", null, "If the service has a token, put it in TAGSIM_TOKEN. Then run one of these:"),
    h("code", null, `tagsim send documents.jsonl --url ${url}`),
    h("code", null, `curl ${header} --data-binary @documents.jsonl ${url}/api/documents`),
    h("p", null, "To look around first, “tagsim demo --live” starts a service of its own."),
  ];
}
