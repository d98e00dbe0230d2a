// The box that says where a tag set would go, and which tags it lacks.

import { redraw, use } from "./answers.js";
import { byId, h, onTyping, render } from "./dom.js";
import { button, clusterRow, hint, list, name, quoted, waiting } from "./parts.js";
import { offersFor, parse, reread, typed } from "./typing.js";

const CHIPS = 6;

export class Trial {
  /** The cluster that the tags fit, if any. */
  cluster = undefined;
  #input = byId("trial-tags");
  #tags = parse(this.#input.value);

  constructor() {
    onTyping(this.#input, () => this.#read());
    byId("trial").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#read();
    });
    // On a phone the answer would be below the screen.
    for (const type of ["focus", "input"]) {
      this.#input.addEventListener(type, () => byId("trial-card").scrollIntoView());
    }
  }

  draw(world) {
    this.cluster = undefined;
    render(byId("verdict"), this.#tags.length ? this.#verdict(world) : this.#examples(world));
  }

  #read() {
    this.#tags = parse(this.#input.value);
    redraw();
  }

  #examples({ clusters }) {
    const tags = clusters.slice(0, 5).flatMap(({ tags }) => tags.slice(0, 1));
    return [
      hint("Type tags with commas between, to see where they belong."),
      this.#chips(tags, []),
    ];
  }

  #verdict(world) {
    const unknown = suggest(this.#tags).value?.unknown ?? [];
    const tags = this.#tags.flatMap((tag) => (unknown.includes(tag) ? reread(tag, world) : tag));
    const answer = suggest(tags);
    if (!answer.value) return waiting(answer);

    const { cluster, confidence, suggestions } = answer.value;
    this.cluster = world.byId.get(cluster);
    const found = this.cluster ?? { cluster, title: `Cluster ${cluster}`, size: 0 };
    const note = `confidence ${confidence.toFixed(2)}, out of 1`;
    return [
      typed(tags) !== typed(this.#tags) && hint("Read as ", h("bdi", null, typed(tags)), "."),
      answer.value.unknown.map((tag) => this.#unknown(tag, tags)),
      cluster === null
        ? hint("No cluster fits these tags.")
        : list([clusterRow(found, { note, share: confidence, figure: undefined })]),
      this.#chips(suggestions, tags),
    ];
  }

  /** Names a tag that the model does not know, and offers tags to take its place among `tags`. */
  #unknown(tag, tags) {
    const offers = offersFor(tag).slice(0, CHIPS);
    const text = [quoted(tag), " is not a known tag.", offers.length > 0 && " Did you mean:"];
    const others = tags.filter((each) => each !== tag);
    return h("div", { key: tag, class: "unknown" }, hint(text), this.#chips(offers, others, ""));
  }

  /** Buttons that each put `tags` and one more in the field. */
  #chips(records, tags, sign = "+ ") {
    const add = (tag, { detail: clicks }) => {
      // The second click of a double one would land on the next suggestion.
      if (clicks > 1) return;
      this.#input.value = typed(parse(typed([...tags, tag])));
      this.#input.dispatchEvent(new Event("input"));
      this.#read();
    };
    const chips = [...new Set(records.map(({ tag }) => tag))].map((tag) =>
      button([sign, name(tag)], (event) => add(tag, event), {
        key: tag,
        "aria-label": `Add ${tag}`,
      }),
    );
    return h("div", { class: "chips" }, chips);
  }
}

const suggest = (tag) => use("suggest", { tag, limit: CHIPS });
