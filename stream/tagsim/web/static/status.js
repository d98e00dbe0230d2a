// The totals, the state of the connection, and what stands in for an empty map.

import { ROOT } from "./api.js";
import { byId, h, render } from "./dom.js";
import { count, plural, sentence } from "./format.js";
import { facts } from "./parts.js";

const RETRYING = "This page keeps trying, and shows what it last saw.";

export function drawStatus(world, failure, paused) {
  const { state, word, notice } = connection(world, failure, paused);
  document.body.dataset.state = state;
  render(byId("connection"), word);
  render(byId("notice"), notice);
  render(byId("pause"), paused ? "Resume" : "Pause");
  render(byId("totals"), world.status && totals(world.status));
  render(byId("blank"), !world.clusters.length && blank(world.status, failure));
}

function connection({ status }, failure, paused) {
  if (paused) return { state: "paused", word: "Paused" };
  if (failure?.status === 401) {
    const notice = "The token was refused. Reload, and give the service's token as the password.";
    return { state: "down", word: "Locked", notice };
  }
  if (failure) {
    const [state, word] = failure.status === 503 ? ["waiting", "Starting"] : ["down", "Offline"];
    return { state, word, notice: `${sentence(failure.message)} ${RETRYING}` };
  }
  if (!status) return { state: "waiting", word: "Connecting" };
  if (status.ready) return { state: "live", word: "Live" };
  const notice = "The worker is recovering, or waiting for the broker. This is its last model.";
  return { state: "waiting", word: "Recovering", notice };
}

function totals({ documents, clusters, tags, model }) {
  const amounts = Object.entries({ document: documents, cluster: clusters, tag: tags, model });
  return facts(Object.fromEntries(amounts.map(([noun, n]) => [plural(n, noun), count(n)])));
}

function blank(status, failure) {
  if (!status)
    return h("p", null, failure ? "The map appears once the service answers." : "Loading…");
  return [
    h("img", { src: "static/icon.svg", alt: "", width: 56, height: 56 }),
    h("h3", null, "No clusters yet"),
    h("p", null, "They appear as tagged documents arrive. To send the bundled sample:"),
    h("code", null, `tagsim demo --feed | tagsim send - --url ${ROOT.href.slice(0, -1)}`),
  ];
}
