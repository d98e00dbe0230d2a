"""Plots what `file_speed` and `kafka_speed` printed."""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

TAGSIM, PEER, FLOOR = "#2f62d6", "#e0802b", "#b5bac2"


def bars(axes, title, results, series):
    places, height = np.arange(len(results)), 0.8 / len(series)
    for number, (name, colour, value) in enumerate(series):
        values = list(map(value, results))
        drawn = axes.barh(places + number * height, values, height, label=name, color=colour)
        axes.bar_label(drawn, fmt="%.1f", padding=3, fontsize=8)
    axes.set_yticks(places + 0.4 - height / 2, [result["corpus"] for result in results])
    axes.set_title(title, loc="left", fontsize=11)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.4, -0.08), ncols=2, frameon=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("files", "kafka", "image"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    files, kafka = (
        list(map(json.loads, path.read_text().splitlines()))
        for path in (arguments.files, arguments.kafka)
    )
    figure = Figure((11, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    on_files = [
        ("tagsim", TAGSIM, lambda r: r["tagsim"]),
        ("MiniBatchKMeans", PEER, lambda r: min(r[key] for key in r if "minibatch" in key)),
        ("pass-through", FLOOR, lambda r: r["pass-through"]),
    ]
    on_kafka = [
        ("tagsim", TAGSIM, lambda r: r["tagsim"]["cpu_us"]),
        ("Bytewax", PEER, lambda r: r["bytewax"]["cpu_us"]),
    ]
    bars(left, "File to file: seconds for a million documents", files, on_files)
    bars(right, "Kafka to Kafka: CPU microseconds a document", kafka, on_kafka)
    figure.savefig(arguments.image, dpi=110)


if __name__ == "__main__":
    main()
