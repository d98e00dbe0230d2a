"""`learn_one` and `predict_one`, beside River's KMeans, one document at a time.

python benchmarks/estimator.py CORPUS.jsonl.gz... [--documents 3000] [--k 50]
"""

import time

from corpora import print_head, print_row, read
from river.cluster import KMeans
from threadpoolctl import threadpool_limits
from workload import name_of, parser

from tagsim_core.river_clusterer import TagSetClusterer


def microseconds(model, documents):
    """CPU time a document for each of the two calls, from a cold start, refits included."""
    learning = predicting = 0.0
    for document in documents:
        start = time.process_time()
        model.learn_one(document)
        middle = time.process_time()
        model.predict_one(document)
        learning += middle - start
        predicting += time.process_time() - middle
    return 1e6 * learning / len(documents), 1e6 * predicting / len(documents)


def main():
    options = parser(__doc__.partition("\n")[0], documents=3000)
    options.add_argument("--k", type=int, default=50)
    arguments = options.parse_args()
    print_head("Corpus", "Call", "River, µs", "tagsim, µs", "Ratio")
    for path in arguments.corpora:
        documents = [dict.fromkeys(r["tags"], 1.0) for r in read(path)[: arguments.documents]]
        with threadpool_limits(1):
            theirs = microseconds(KMeans(arguments.k, seed=0), documents)
            ours = microseconds(TagSetClusterer(arguments.k), documents)
        for call, peer, own in zip(["learn_one", "predict_one"], theirs, ours, strict=True):
            print_row(name_of(path), f"`{call}`", round(peer), round(own), f"{peer / own:.1f}x")


if __name__ == "__main__":
    main()
