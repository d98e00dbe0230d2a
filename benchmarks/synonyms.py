"""How many planted synonyms are proposed, and what else is, on corpora of tagged documents."""

import argparse
import random
from collections import Counter
from pathlib import Path
from string import ascii_lowercase

from benchmarks.corpora import print_head, print_row, read
from tagsim_core.documents import Documents
from tagsim_core.learner import Learner
from tagsim_core.options import Options
from tagsim_core.queries.related import Neighbours

BANDS = {"20-49": range(20, 50), "50-199": range(50, 200), "200+": range(200, 10**9)}
PLANTED_PER_BAND, TWIN_SHARE = 10, 0.4


def proposals(tag_sets):
    learner = Learner(Options(half_life=None, stories=False))
    learner.count(Documents.numbered(tag_sets, 0))
    return Neighbours.of(learner, learner.model).synonyms()


def found_by_band(tag_sets, rng):
    """Some tags of each band are given a random second name in some of their documents."""
    counts = Counter(tag for tags in tag_sets for tag in tags)
    bands = [[tag for tag in counts if counts[tag] in band] for band in BANDS.values()]
    bands = [rng.sample(band, min(PLANTED_PER_BAND, len(band))) for band in bands]
    twins = {tag: "".join(rng.choices(ascii_lowercase, k=9)) for band in bands for tag in band}
    planted = [
        [twins.get(tag, tag) if rng.random() < TWIN_SHARE else tag for tag in tags]
        for tags in tag_sets
    ]
    pairs = {frozenset([one.tag, one.alias]) for one in proposals(planted)}
    return [[frozenset([tag, twins[tag]]) in pairs for tag in band] for band in bands]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    reasons = "spelling", "abbreviation", "company"
    print_head("Corpus", *(f"`{reason}`" for reason in reasons), *BANDS)
    for path in arguments.corpora:
        tag_sets = [record["tags"] for record in read(path)]
        proposed = Counter(one.reason for one in proposals(tag_sets))
        runs = [found_by_band(tag_sets, random.Random(seed)) for seed in range(arguments.seeds)]
        bands = [[found for run in band for found in run] for band in zip(*runs, strict=True)]
        shares = [f"{sum(band)} of {len(band)}" for band in bands]
        print_row(path.name.split(".")[0], *(proposed[reason] for reason in reasons), *shares)


if __name__ == "__main__":
    main()
