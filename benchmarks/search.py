"""The quality and speed of `tagsim search`, and Apriori's clusters against minimum support.

    python benchmarks/search.py AMBIENT.jsonl.gz [MORE...] [--plot docs/images/min-support.png]

A corpus holds search results with `query` and `labels`, as `tagsim evaluate` takes them.
"""

import argparse
import statistics
import time
from functools import partial
from pathlib import Path
from timeit import Timer

from threadpoolctl import threadpool_limits

from tagsim.evaluation.results import mean_score, score_answer
from tagsim.files.results import read_results
from tagsim.search import Settings, cluster_results
from tagsim.search.clustering import answer
from tagsim_core.encoder.loading import load_encoder

METHODS = {
    "default": Settings(),
    "default, SMTP": Settings(similarity="smtp"),
    "apriori": Settings(method="apriori"),
}
SUPPORTS = range(2, 21)


def scores(lists, *method):
    return [score_answer(answer(found.results, q, *method), found) for q, found in lists.items()]


def print_quality(name, lists, encoder):
    methods = {method: scores(lists, settings) for method, settings in METHODS.items()}
    if encoder:
        methods["encoder"] = scores(lists, Settings(), load_encoder(encoder, download=True).name)
    for method, every in methods.items():
        for queries, part in {"odd": every[::2], "even": every[1::2], "all": every}.items():
            mean = mean_score(part)
            print(
                f"| {name} | {method} | {queries} | {mean.f:.3f} | {mean.ari:.3f} "
                f"| {mean.strict_f:.3f} | {mean.clusters:.1f} |"
            )


def print_speed(lists):
    """Longer lists are those of several queries, end to end."""
    queries = [query for query, found in lists.items() for _ in found.results]
    results = [result for found in lists.values() for result in found.results]
    records = [{"title": result.title, "text": result.text} for result in results]
    print("\n| Results | Method | Median CPU ms | Slowest |\n|---|---|---|---|")
    for size in (100, 1000, 2000):
        for method in ("default", "apriori"):
            times = []
            for start in range(0, len(records) - size + 1, size):
                run = partial(
                    cluster_results, records[start : start + size], queries[start], method=method
                )
                # The timer holds off the garbage collector, which would walk the whole corpus.
                times.append(1000 * Timer(run, timer=time.process_time).timeit(1))
            if times:
                print(f"| {size} | {method} | {statistics.median(times):.0f} | {max(times):.0f} |")


def plot_supports(corpora, path):
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 3, figsize=(10, 3), layout="constrained")
    titles = {"clusters": "Clusters a query", "f": "F", "ari": "ARI"}
    for name, lists in corpora.items():
        means = [
            mean_score(scores(lists, Settings(method="apriori", min_support=support)))
            for support in SUPPORTS
        ]
        for panel, measure in zip(panels, titles, strict=True):
            panel.plot(SUPPORTS, [getattr(mean, measure) for mean in means], ".-", label=name)
    for panel, title in zip(panels, titles.values(), strict=True):
        panel.set(title=title, xlabel="Minimum support", xticks=SUPPORTS[::3], ylim=(0, None))
        panel.grid(alpha=0.3)
    panels[0].legend()
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--plot", type=Path, help="where to draw the minimum supports")
    parser.add_argument("--encoder", help="also score the default method with this model")
    arguments = parser.parse_args()
    corpora = {path.name.split(".")[0]: read_results([str(path)]) for path in arguments.corpora}
    print("| Corpus | Method | Queries | F | ARI | Strict F | Clusters |\n" + "|---" * 7 + "|")
    for name, lists in corpora.items():
        print_quality(name, lists, arguments.encoder)
    print_speed(next(iter(corpora.values())))
    if arguments.plot:
        plot_supports(corpora, arguments.plot)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
