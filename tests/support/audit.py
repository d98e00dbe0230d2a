"""A made-up history with edits, deletions and bad records, and the check of what came of it."""

import asyncio
import json
import random
from collections import Counter
from contextlib import suppress
from itertools import permutations
from operator import ne

import numpy as np

from tagsim.kafka.once import open_kafka
from tagsim.kafka.settings import KafkaSettings
from tagsim.state.transfer import export_state, read_export
from tagsim_core.documents import keys_of
from tagsim_core.queries.stories import current_stories
from tests.support.documents import all_pairs
from tests.support.processes import eventually

BAD = b"not a document"


def history(count, seed=0, topics=12):
    """Pairs of key and value. One in ten edits, one in fifty deletes, one in a thousand is bad."""
    rng, records = random.Random(seed), []
    for number in range(count):
        draw, id = rng.random(), f"d{number}"
        if draw < 0.12:
            id = f"d{rng.randrange(number + 1)}"
        # New topics keep coming, so that ids are issued throughout.
        topic = rng.randrange(3 + topics * number // count)
        tags = [f"t{topic}-{tag}" for tag in rng.sample(range(12), rng.randint(2, 5))]
        value = json.dumps({"id": id, "tags": tags}).encode()
        records.append((id, BAD if draw > 0.999 else None if draw < 0.02 else value))
    return records


def audit(stream, records, folder, curator=None):
    """`faults` of a service on Kafka."""
    rejected = [tuple(m.headers()) for m in stream.messages("rejected")]

    async def export():
        kafka = KafkaSettings(stream.config["bootstrap.servers"], stream.name)
        async with open_kafka(kafka, write=False) as store:
            (folder / "audit.state").write_bytes(await export_state(store))
        return read_export(folder / "audit.state").learner

    return faults(stream, records, rejected, lambda: asyncio.run(export()), curator)


def faults(stream, records, rejected, load_learner, curator=None):
    """Counts of each kind of fault. All are 0 if nothing was lost or doubled."""
    good = [(id, value) for id, value in records if value != BAD]
    assignments, updates = stream.read("assignments"), stream.read("clusters")
    sent, answered = Counter(id for id, _ in good), Counter(a["id"] for a in assignments)
    # Only now, so that it knows every id that was announced.
    revisions, learner = stream.read("revisions"), load_learner()
    # They go on in the background, so the state has to be read between two.
    while len(revisions) != len(revisions := stream.read("revisions")):
        learner = load_learner()
    corpus, successors = learner.corpus, learner.model.successors
    final = [json.loads(value)["tags"] for value in dict(good).values() if value]
    names, pairs = corpus.vocabulary.spellings, all_pairs(corpus).tocoo()
    tags = Counter(dict(zip(names, corpus.counts.tags, strict=True)))
    pairs = zip(pairs.row, pairs.col, pairs.data, strict=True)
    pairs = Counter({(names[i], names[j]): count for i, j, count in pairs if i != j})

    births = Counter(u["cluster"] for u in updates if u["event"] in ("created", "split"))
    last = downstream(assignments, revisions)
    rows = corpus.table.find(keys_of(list(last)))
    stored = np.where(rows < 0, -2, corpus.table.clusters[rows]).tolist()
    deleted = {id for id, value in dict(good).items() if not value}
    expected = [-2 if id in deleted else -1 if last[id] is None else last[id] for id in last]
    sizes = Counter(cluster for cluster in last.values() if cluster is not None)
    found = {
        "lost": (sent - answered).total() + len(records) - len(good) - len(set(rejected)),
        "doubled": (answered - sent).total() + len(rejected) - len(set(rejected)),
        "documents miscounted": abs(corpus.documents - len(final)),
        "tags miscounted": _differences(tags, Counter(t for tags in final for t in tags)),
        "pairs miscounted": _differences(
            pairs, Counter(p for t in final for p in permutations(t, 2))
        ),
        "sizes wrong": _differences(Counter(dict(enumerate(corpus.sizes))), sizes),
        "documents misplaced": sum(map(ne, stored, expected)),
        "deletions overtaken": sum(last.get(id) is not None for id in deleted),
        "revisions doubled": len(revisions) - len({(r["id"], r["model"]) for r in revisions}),
        "ids reused": sum(count > 1 for count in births.values()),
        "ids never announced": len({a["cluster"] for a in assignments} - {None, *births}),
        "ids forgotten": sum(id >= len(successors) for id in births),
    }
    found |= _story_faults(stream, assignments, learner) if learner.stories else {}
    return found | (_curation_faults(curator, learner, updates) if curator else {})


def downstream(assignments, revisions):
    """Each document's cluster, by the highest model, and at a tie by its assignment."""
    last = {a["id"]: a for a in assignments}
    for revision in revisions:
        if revision["model"] > last.get(revision["id"], revision)["model"]:
            last[revision["id"]] = revision
    return {id: record["cluster"] for id, record in last.items()}


def successor(updates):
    """What a consumer of the story updates takes an id for."""
    merges = {update["story"]: update["into"] for update in updates if "into" in update}

    def follow(id):
        return follow(merges[id]) if id in merges else id

    return follow


def _story_faults(stream, assignments, learner):
    stories = current_stories(learner)
    merges = dict(zip(stories.merged.tolist(), stories.into.tolist(), strict=True))
    given = [a["story"] for a in assignments if not a.get("deleted")]
    last = {a["id"]: a["story"] for a in assignments}
    sizes = Counter(merges.get(id, id) for id in last.values())

    def untold():
        updates = stream.read("stories")
        follow, told = successor(updates), {update["story"] for update in updates}
        unfollowed = sum(follow(id) != follow(into) for id, into in merges.items())
        return unfollowed, len(set(stories.ids[stories.listed].tolist()) - told)

    # Announcements come a little after the assignments.
    with suppress(AssertionError):
        eventually(lambda: not any(untold()), 15)
    closed, born, reused = set(), set(), 0
    for update in stream.read("stories"):
        id, is_birth = update["story"], update["event"] == "created"
        reused += id in closed or (is_birth and id in born)
        (born if update["event"] in ("created", "updated") else closed).add(id)
    unfollowed, unannounced = untold()
    return {
        "stories missing": given.count(None),
        "story sizes wrong": sum(
            sizes[id] != size
            for id, size in zip(stories.ids.tolist(), stories.sizes.tolist(), strict=True)
        ),
        "story ids reused": reused,
        "story ids forgotten": len({id for id in given if id and id >= stories.next_id}),
        "story merges not told": unfollowed,
        "stories never announced": unannounced,
    }


def _curation_faults(curator, learner, updates):
    curation, last, broken = learner.curation, {}, 0
    for update in updates:
        # Only what the curator asked for may be merged into a pinned cluster, or split from it.
        broken += update["pinned"] and update["event"] in ("merged", "retired")
        for link, asked in ("into", curator.merged), ("from", curator.released):
            is_pinned = last.get(update.get(link), {}).get("pinned", False)
            broken += is_pinned and update["cluster"] not in asked
        last[update["cluster"]] = update
    told = {id: update["name"] for id, update in last.items() if update["pinned"]}
    untold = sum(last[id].get("into") != into for id, into in curator.merges.items())
    stored = curation.names, curation.pinned, curation.merges, curation.rules
    expected = curator.names, sorted(curator.names), curator.merges, curator.rules
    shown = curator.rules.keys() & learner.model.clusters.top_tags
    with suppress(AssertionError):
        eventually(lambda: len(curator.views()) == 1, 15)
    return {
        "changes lost": sum(map(ne, stored, expected)),
        "changes doubled": curation.edits - curator.answered,
        "changes not in the model": learner.outdated + len(shown),
        "changes not announced": (told != curator.names) + untold,
        "pins broken": broken,
        "workers that disagree on changes": len(curator.views()) - 1,
    }


def _differences(left, right):
    return len([key for key in {*left, *right} if left[key] != right[key]])
