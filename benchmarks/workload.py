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
# An installed package has its bytecode, as the peers' libraries do.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

PEERS = Path(__file__).parent / "peers"


def parser(description, documents=1_000_000):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("corpora", nargs="+", type=Path, help="JSON Lines of `tags`, gzipped")
    arguments.add_argument("--documents", type=int, default=documents)
    return arguments


def name_of(corpus):
    return corpus.name.partition(".")[0]


def records(corpus, count, vocabularies=1, edits=0.0, rare_tags=0, prefix="d"):
    """Pairs of id and JSON, with tag sets drawn at random from the corpus.

    With several `vocabularies`, each is a copy of the corpus with its tags renamed. With
    `rare_tags`, documents get that many further tags in all, spread evenly and each used once.
    """
    with gzip.open(corpus) as file:
        sets = [json.loads(line)["tags"] for line in file]
    suffixes = ["", *(f"~{copy}" for copy in range(1, vocabularies))]
    texts = [
        json.dumps([t + s for t in tags], ensure_ascii=False) for s in suffixes for tags in sets
    ]
    rng = random.Random(0)
    for number in range(count):
        id = f"{prefix}{rng.randrange(number + 1) if edits and rng.random() < edits else number}"
        tags = rng.choice(texts)
        for rare in range(number * rare_tags // count, (number + 1) * rare_tags // count):
            tags = f'{tags[:-1]}{", " * (tags != "[]")}"{prefix}tag{rare}"]'
        yield id, f'{{"id": "{id}", "tags": {tags}}}'


def has_texts(corpus):
    with gzip.open(corpus) as file:
        return "text" in json.loads(next(file))


def texts(corpus, count):
    """Like `records`, with each document's text beside its tags."""
    with gzip.open(corpus) as file:
        records = [{"tags": r["tags"], "text": r["text"]} for r in map(json.loads, file)]
    objects, rng = [json.dumps(one, ensure_ascii=False) for one in records], random.Random(0)
    return ((f"d{n}", f'{{"id": "d{n}", {rng.choice(objects)[1:]}') for n in range(count))


def write(path, records):
    with path.open("w") as file:
        file.writelines(f"{line}\n" for _, line in records)
    return path
