// The box that says where a tag set would go, and which tags it lacks.

import { get, latest } from "./api.js";
import { byId, h, render } from "./dom.js";
import { sentence } from "./format.js";
import { clusterRow, hint, list, name } from "./parts.js";

const TYPING_MS = 250;

export class Trial {
  #input = byId("trial-tags");
  #outcome = {};
  #ask = latest(suggest, (outcome) => {
    this.#outcome = outcome;
    this.onAnswer();
  });

  constructor(onAnswer) {
    this.onAnswer = onAnswer;
    let typing;
    this.#input.addEventListener("input", () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.ask(), TYPING_MS);
    });
    byId("trial").addEventListener("submit", (event) => {
      event.preventDefault();
      this.ask();
    });
  }

  /** The id of the cluster that the tags fit, if any. */
  get cluster() {
    return this.#outcome.value?.cluster;
  }

  get #tags() {
    return this.#input.value
      .split(",")
      .map((tag) => tag.trim())
      .filter(Boolean);
  }

  ask() {
    return this.#ask(this.#tags);
  }

  draw(world) {
    this.#input.placeholder = world.clusters[0]?.label ?? "bread, yeast";
    render(byId("verdict"), this.#verdict(world));
  }

  #verdict(world) {
    const { value, error } = this.#outcome;
    if (error) return hint(sentence(error.message));
    if (!value) {
      const examples = world.clusters.slice(0, 5).flatMap(({ tags }) => tags.slice(0, 1));
      return [
        hint("Type tags with commas between, to see where they belong."),
        this.#chips(examples),
      ];
    }
    if (value.cluster === null)
      return [hint("No cluster fits these tags."), this.#chips(value.suggestions)];
    const unlisted = { cluster: value.cluster, label: `Cluster ${value.cluster}` };
    const row = clusterRow(
      world.byId.get(value.cluster) ?? unlisted,
      value.similarity.toFixed(2),
      value.similarity,
    );
    return [list([row]), this.#chips(value.suggestions)];
  }

  #chips(suggestions) {
    const add = (tag) => {
      this.#input.value = [...this.#tags, tag].join(", ");
      this.ask();
    };
    const chips = [...new Set(suggestions.map(({ tag }) => tag))].map((tag) =>
      h(
        "button",
        { key: tag, "aria-label": `Add ${tag}`, onclick: () => add(tag) },
        "+ ",
        name(tag),
      ),
    );
    return h("div", { key: "chips", class: "chips" }, chips);
  }
}

async function suggest(tags) {
  const query = new URLSearchParams([...tags.map((tag) => ["tag", tag]), ["limit", 6]]);
  return tags.length ? get(`suggest?${query}`) : null;
}
