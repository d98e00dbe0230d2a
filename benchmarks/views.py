"""What words and an encoder add, beside Leiden on the tag graph and the encoder with k-means.

    python benchmarks/views.py CORPUS.jsonl.gz... [--documents 6000] [--shuffles 3] [--no-peers]

A corpus is JSON Lines of `tags`, `text` and `label`. Documents without tags are left out.
"""

import argparse
import random
from itertools import product
from pathlib import Path

import igraph
import numpy as np
from corpora import print_head, print_row, read, shuffled
from scipy.sparse import triu
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_limits
from workload import name_of

from tagsim.text.keywords import text_tags
from tagsim_core import TagSetKMeans
from tagsim_core.encoder.loading import EXAMPLE, load_encoder
from tagsim_core.scores import Agreement

RESOLUTIONS = 0.25, 0.5, 1, 2, 4


def leiden(tag_sets, seed):
    """One clustering for each setting. A document goes where most of its tags' weight is."""
    documents = TfidfVectorizer(analyzer=list).fit_transform(tag_sets)
    pairs = documents.sign().T @ documents.sign()
    counts, edges = pairs.diagonal(), triu(pairs, 1).tocoo()
    jaccard = edges.data / (counts[edges.row] + counts[edges.col] - edges.data)
    graph = igraph.Graph(len(counts), np.column_stack([edges.row, edges.col]))
    random.seed(seed)
    for weights, resolution in product([edges.data, jaccard], RESOLUTIONS):
        found = graph.community_leiden("modularity", weights, resolution).membership
        members = TfidfVectorizer(analyzer=list).fit_transform([[group] for group in found])
        yield np.ravel((documents @ members).argmax(axis=1))


def embedded(texts, encoder):
    distinct, rows = np.unique(texts, return_inverse=True)
    return load_encoder(encoder, download=True).encode(distinct.tolist())[rows]


def ami(records, clusters):
    return Agreement.of([record["label"] for record in records], clusters.tolist()).ami()


def peers(records, k, seeds, encoder):
    """Leiden takes no k, so it gets the setting that scores best."""
    tag_sets = [record["tags"] for record in records]
    by_setting = [[ami(records, found) for found in leiden(tag_sets, seed)] for seed in seeds]
    yield np.mean(by_setting, axis=0).max()
    tags = [", ".join(own) for own in tag_sets]
    for texts in tags, [f"{one['text']} {own}" for one, own in zip(records, tags, strict=True)]:
        points = embedded(texts, encoder)
        fits = (KMeans(k, n_init=3, random_state=seed).fit_predict(points) for seed in seeds)
        yield np.mean([ami(records, found) for found in fits])


def ours(records, k, seed, encoder):
    """On tags, and then on tags and words, each without and with the encoder."""
    order = shuffled(records, seed)
    tag_sets, words = [one["tags"] for one in order], [text_tags(one["text"]) for one in order]
    for given, name in product([None, words], [None, encoder]):
        model = TagSetKMeans(k, seed=seed, encoder=name)
        yield ami(order, model.fit_predict(tag_sets, words=given))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--documents", type=int, default=6000, help="the most of each corpus")
    parser.add_argument("--shuffles", type=int, default=3)
    parser.add_argument("--encoder", default=EXAMPLE)
    parser.add_argument("--no-peers", action="store_true", help="they encode every document")
    arguments = parser.parse_args()
    seeds, encoder = range(arguments.shuffles), arguments.encoder
    others = [] if arguments.no_peers else ["Leiden", "Encoder on tags", "Encoder on both"]
    print_head("Corpus", "Documents", "k", *others, "Tags", "+ encoder", "+ words", "+ both")
    for path in arguments.corpora:
        records = [record for record in shuffled(read(path), 0) if record["tags"]]
        records = records[: arguments.documents]
        k = len({record["label"] for record in records})
        scores = np.mean([list(ours(records, k, seed, encoder)) for seed in seeds], axis=0)
        rivals = peers(records, k, seeds, encoder) if others else ()
        print_row(name_of(path), f"{len(records):,}", k, *rivals, *scores)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
