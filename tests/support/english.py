"""Made-up documents in real English, which an encoder can read."""

import random

TOPICS = {
    "baking": "bread yeast dough flour oven sourdough pastry butter",
    "music": "guitar piano drums chords melody concert violin singing",
    "space": "planet galaxy telescope orbit rocket comet astronaut nebula",
}
# One for each topic, in their order. No document holds them.
UNSEEN = ["baguette", "saxophone", "spacecraft"]


def english(count, start=0):
    """Records of three tags each, all from one of the topics, which take turns."""
    rng, topics = random.Random(start), list(TOPICS.values())
    return [
        {"id": f"d{n}", "tags": rng.sample(topics[n % 3].split(), 3)}
        for n in range(start, start + count)
    ]


def with_texts(count):
    """The same with texts. Every fourth has the tag `misc` alone, so only its words place it."""
    records = english(count)
    for n, (record, other) in enumerate(zip(records, english(count, start=3 * count), strict=True)):
        record["text"] = " ".join(f"{tag}word" for tag in other["tags"])
        if n % 4 == 3:
            record["tags"] = ["misc"]
        elif n % 8 == 0:
            record["tags"].append("misc")
    return records
