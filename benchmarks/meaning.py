"""Whether confidence, labels and ids mean what they say, in the output of the commands.

    python -m benchmarks.meaning confidence CORPUS.jsonl.gz...
    python -m benchmarks.meaning labels CORPUS.jsonl.gz...
    python -m benchmarks.meaning ids CORPUS.jsonl.gz... -- --half-life 180d

A corpus is JSON Lines of `tags`, and is read in its own order. Options after `--` go to
`tagsim cluster`.
"""

import argparse
import sys
from collections import Counter, defaultdict
from itertools import chain, combinations, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.corpora import print_head, print_row, read
from benchmarks.workload import name_of
from tagsim_core.variants import variant_key
from tests.support.processes import lines, run, write_lines

HELD_OUT, MIN_TAGS = 1500, 3
COMMONEST = 15
# An id's first and last documents are compared by so many.
ENDS = 30


def cluster(records, *options, probes=()):
    """The assignments and the updates. With `probes`, the last model's answers for those."""
    with TemporaryDirectory() as folder:
        file, events = write_lines(Path(folder, "in.jsonl"), records), Path(folder, "events.jsonl")
        state = ["--state", Path(folder, "state")] if probes else []
        output = run("cluster", file, "--events", events, *state, *options).stdout
        if probes:
            numbered = [{"id": id, "tags": tags} for id, tags in enumerate(probes)]
            output = run("assign", write_lines(file, numbered), *state).stdout
        return lines(output), lines(events.read_text())


def random_sets(records, sizes):
    """Each tag is drawn from all uses of tags."""
    uses, random = [tag for record in records for tag in record["tags"]], np.random.default_rng(0)
    for size in sizes:
        tags = {}
        while len(tags) < size:
            tags[uses[random.integers(len(uses))]] = None
        yield list(tags)


def purity_by_fifth(records, assignments):
    """The share of documents that have their cluster's commonest label, least confident first."""
    both = [(a, r["label"]) for a, r in zip(assignments, records, strict=True)]
    both = sorted(
        (p for p in both if p[0]["cluster"] is not None), key=lambda p: p[0]["confidence"]
    )
    labels = defaultdict(Counter)
    for assignment, label in both:
        labels[assignment["cluster"]][label] += 1
    pure = [labels[a["cluster"]].most_common(1)[0][0] == label for a, label in both]
    return " ".join(f"{fifth.mean():.3f}" for fifth in np.array_split(pure, 5))


def confidence(records, options):
    real = [record["tags"] for record in records[-HELD_OUT:] if len(record["tags"]) >= MIN_TAGS]
    probes = [*real, *random_sets(records, map(len, real))]
    answers, _ = cluster(records[:-HELD_OUT], *options, probes=probes)
    is_real = np.arange(len(probes)) < len(real)
    similarities, confidences = np.transpose([(a["similarity"], a["confidence"]) for a in answers])
    areas = [roc_auc_score(is_real, scores) for scores in (similarities, confidences)]
    medians = f"{np.median(confidences[is_real]):.2f}, {np.median(confidences[~is_real]):.2f}"
    labelled = "label" in records[0]
    return (
        *areas,
        medians,
        purity_by_fifth(records, cluster(records, *options)[0]) if labelled else "",
    )


def states(updates):
    """The live clusters, as they stand after each announcement."""
    live = {}
    for update, following in pairwise([*updates, None]):
        live[update["cluster"]] = update
        if update["event"] in ("merged", "retired"):
            del live[update["cluster"]]
        if not following or any(
            following[key] != update[key] for key in ("model", "document_time")
        ):
            yield live


def first_tags(update, count=3):
    return [tag["tag"] for tag in update["tags"][:count]]


def members_of(records, assignments):
    members = defaultdict(list)
    for record, assignment in zip(records, assignments, strict=True):
        if assignment["cluster"] is not None and record["tags"]:
            members[assignment["cluster"]].append(record["tags"])
    return members


def commonest(tag_sets, count):
    return {tag for tag, _ in Counter(chain(*tag_sets)).most_common(count)}


def labels(records, options):
    assignments, updates = cluster(records, *options)
    members, (*_, live) = members_of(records, assignments), states(updates)
    everywhere = Counter(chain.from_iterable(record["tags"] for record in records))
    common, covered, own, repeats = [], [], [], 0
    for id, tag_sets in members.items():
        first, counts = first_tags(live[id]), Counter(chain(*tag_sets))
        common += [tag in commonest(tag_sets, COMMONEST) for tag in first]
        covered += [not set(first).isdisjoint(tags) for tags in tag_sets]
        own += [counts[tag] / everywhere[tag] for tag in first]
        repeats += len(set(map(variant_key, first))) < len(first)
    return len(live), np.mean(common), np.mean(covered), np.mean(own), repeats


def unrelated(one, other):
    """Neither of two updates lists any of the other's first three tags."""
    pairs = (one, other), (other, one)
    return all(set(first_tags(a)).isdisjoint(first_tags(b, None)) for a, b in pairs)


def ids(records, options):
    assignments, updates = cluster(records, "--stream", *options)
    lives = defaultdict(list)
    for update in updates:
        lives[update["cluster"]].append(update)
    changes = sum(a["label"] != b["label"] for life in lives.values() for a, b in pairwise(life))
    shared = max(len(live) - len({u["label"] for u in live.values()}) for live in states(updates))
    renamed = sum(any(unrelated(*two) for two in combinations(life, 2)) for life in lives.values())
    long = [sets for sets in members_of(records, assignments).values() if len(sets) >= 2 * ENDS]
    moved = sum(
        commonest(sets[:ENDS], COMMONEST).isdisjoint(commonest(sets[-ENDS:], COMMONEST))
        for sets in long
    )
    return len(lives), changes, shared, renamed, f"{moved} of {len(long)}"


TABLES = {
    "confidence": (confidence, "`similarity`", "`confidence`", "Medians", "Purity by fifth"),
    "labels": (labels, "Clusters", "Common", "Covered", "Own", "Two spellings"),
    "ids": (ids, "Ids", "Label changes", "Shared labels", "Changed, by tags", "By documents"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("corpora", nargs="+", type=Path)
    cut = [*sys.argv, "--"].index("--")
    arguments, options = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]
    measure, *titles = TABLES[arguments.table]
    print_head("Corpus", *titles)
    for path in arguments.corpora:
        print_row(name_of(path), *measure(read(path), options))


if __name__ == "__main__":
    main()
