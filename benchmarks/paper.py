"""Repeats the experiment of Zhou et al. on pages from delicious.com.

    python benchmarks/paper.py delicious.jsonl.gz [--runs 5] [--plots docs/images]

The corpus is JSON Lines of `tags` and `text`. As in the paper, ten popular tags are the
categories, and are removed from the tag sets. Only pages of exactly one category are used.
"""

import argparse
from pathlib import Path

import numpy as np
from corpora import print_head, print_row, read
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from tagsim_core import TagSetKMeans
from tagsim_core.scores import Agreement

CATEGORIES = "design blog video software tools music programming webdesign reference tutorial"
PAGES_PER_CATEGORY = 500
KS, TRAINING_SIZES = range(2, 11), [50, 100, 200, 400, 800]
METRICS = ["cosine", "euclidean"]
METHODS = ["bag of words", "plain tags", "paper", "implicit"]
MEASURES = ["Purity", "Mutual information"]


def pages_by_category(records):
    categories = CATEGORIES.split()
    pages = {category: [] for category in categories}
    for record in records:
        own = [tag for tag in record["tags"] if tag in pages]
        tags = [tag for tag in record["tags"] if tag not in pages]
        if len(own) == 1 and tags and record.get("text"):
            pages[own[0]].append({"label": own[0], "tags": tags, "words": record["text"].split()})
    return [found[:PAGES_PER_CATEGORY] for found in pages.values()]


def clusters(method, metric, pages, training, k, seed):
    """Fit on the first `training` pages, and assign all."""
    sets = [page["words" if method == "bag of words" else "tags"] for page in pages]
    if method in ("paper", "implicit"):
        model = TagSetKMeans(k, method, metric, seed=seed).learn_many(sets[:training])
        return model.refit().predict_many(sets)
    matrix = CountVectorizer(analyzer=list, dtype=np.float32).fit_transform(sets)
    matrix = normalize(matrix) if metric == "cosine" else matrix
    return KMeans(k, n_init=4, random_state=seed).fit(matrix[:training]).predict(matrix).tolist()


def scores(categories, k, training, runs):
    """Means by metric, method and measure, over runs on `k` categories drawn at random."""
    results = np.zeros((runs, len(METRICS), len(METHODS), len(MEASURES)))
    for seed in range(runs):
        random = np.random.default_rng(seed)
        pages = [page for c in random.permutation(len(categories))[:k] for page in categories[c]]
        random.shuffle(pages)
        labels = [page["label"] for page in pages]
        for metric, method in np.ndindex(len(METRICS), len(METHODS)):
            found = clusters(METHODS[method], METRICS[metric], pages, training, k, seed)
            agreement = Agreement.of(labels, found)
            results[seed, metric, method] = agreement.purity(), agreement.paper_mutual_information()
    return results.mean(axis=0)


def plot(path, name, steps, results):
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(
        2, 2, figsize=(8, 5.5), sharex=True, sharey="row", layout="constrained"
    )
    for (measure, metric), panel in np.ndenumerate(panels):
        panel.plot(steps, results[:, metric, :, measure], marker=".")
        panel.set(title=METRICS[metric], xlabel=name, ylabel=MEASURES[measure])
        panel.grid(alpha=0.3)
        panel.label_outer()
    figure.legend(panels[0, 0].lines, METHODS, loc="outside upper center", ncols=len(METHODS))
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--plots", type=Path, help="a folder for the plots")
    arguments = parser.parse_args()
    categories = pages_by_category(read(arguments.corpus))
    print(f"{sum(map(len, categories))} pages")
    with threadpool_limits(1):
        by_k = np.array([scores(categories, k, None, arguments.runs) for k in KS])
        by_size = np.array([scores(categories, 10, n, arguments.runs) for n in TRAINING_SIZES])
    print_head("k", "Distance", *METHODS)
    for k in (2, 5, 10):
        for metric, row in zip(METRICS, by_k[KS.index(k)], strict=True):
            print_row(k, metric, *(f"{purity:.2f} / {mi:.2f}" for purity, mi in row))
    if arguments.plots:
        plot(arguments.plots / "paper-clusters.png", "Clusters", KS, by_k)
        plot(arguments.plots / "paper-training.png", "Training pages", TRAINING_SIZES, by_size)


if __name__ == "__main__":
    main()
