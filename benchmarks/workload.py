"""Long streams drawn from a corpus, and the command-line arguments that choose them."""

import argparse
import gzip
import json
import os
import random
from pathlib import Path

# Some machines pin OpenBLAS to an old kernel. Everyone here gets the best one.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

PEERS = Path(__file__).parent / "peers"


def parser(description, documents=1_000_000):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("corpora", nargs="+", type=Path, help="JSON Lines of `tags`, gzipped")
    arguments.add_argument("--documents", type=int, default=documents)
    return arguments


def name_of(corpus):
    return corpus.name.partition(".")[0]


def records(corpus, count, vocabularies=1, edits=0.0):
    """Pairs of id and JSON, with tag sets drawn at random from the corpus.

    With several `vocabularies`, each is a copy of the corpus with its tags renamed.
    """
    with gzip.open(corpus) as file:
        sets = [json.loads(line)["tags"] for line in file]
    suffixes = ["", *(f"~{copy}" for copy in range(1, vocabularies))]
    texts = [
        json.dumps([t + s for t in tags], ensure_ascii=False) for s in suffixes for tags in sets
    ]
    rng = random.Random(0)
    for number in range(count):
        id = f"d{rng.randrange(number + 1) if edits and rng.random() < edits else number}"
        yield id, f'{{"id": "{id}", "tags": {rng.choice(texts)}}}'


def write(path, records):
    with path.open("w") as file:
        file.writelines(f"{line}\n" for _, line in records)
    return path
