"""File to file, whole process, beside hashed MiniBatchKMeans, River KMeans and a pass-through."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import workload
from tests.support.processes import TAGSIM

RIVER_SLICE = 500


def timed(command, **env):
    """Wall seconds, the largest process's megabytes, what it printed, and CPU seconds."""
    os.sync()  # Or this run would share the cores with writing the last one's files.
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | env,
    )
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    cpu = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - started, usage.ru_maxrss // 1024, printed, cpu


def tagsim(source, *flags):
    return [*TAGSIM, "cluster", source, "-o", source.with_name("out"), *flags]


def peer(model, source):
    return [sys.executable, workload.PEERS / "on_file.py", model, source, source.with_name("out")]


def beside_peers(corpus, count, repeats, folder):
    source = workload.write(folder / "in.jsonl", workload.records(corpus, count))
    runs = {
        "tagsim": (tagsim(source, "--stream", "--k", 50), {}),
        "with stories": (tagsim(source, "--stream", "--k", 50, "--stories"), {}),
        "defaults": (tagsim(source, "--stream"), {}),
        "minibatch, 1 thread": (peer("MiniBatch", source), {"OMP_NUM_THREADS": "1"}),
        "minibatch, all threads": (peer("MiniBatch", source), {"OPENBLAS_NUM_THREADS": "1"}),
        "pass-through": (peer("PassThrough", source), {}),
    }
    rounds = [{n: timed(c, **env) for n, (c, env) in runs.items()} for _ in range(repeats)]
    seconds, cpu = (
        {name: round(median(one[name][figure] for one in rounds), 2) for name in runs}
        for figure in (0, 3)
    )
    # River slows as its vocabulary grows, so a slice without its start-up flatters it.
    source = workload.write(folder / "in.jsonl", workload.records(corpus, RIVER_SLICE))
    for name, model in ("river", "RiverKMeans"), ("textclust", "RiverTextClust"):
        seconds[name] = round(float(timed(peer(model, source))[2]) * count / RIVER_SLICE)
    return seconds | {"cpu": cpu}


def variations(corpus, count, folder, wanted):
    def source(documents=count, **shape):
        return workload.write(folder / "in.jsonl", workload.records(corpus, documents, **shape))

    def nested():
        wrapped = ((id, f'{{"post": {line}}}') for id, line in workload.records(corpus, count))
        return workload.write(folder / "in.jsonl", wrapped)

    def texts():
        return workload.write(folder / "in.jsonl", workload.texts(corpus, count))

    usual = ["--stream", "--k", 50]
    mapping = ["--id-field", "post.id", "--tags-field", "post.tags"]
    for name, command in {
        "k=50": lambda: tagsim(source(), *usual),
        "k=auto": lambda: tagsim(source(), "--stream"),
        "k=500": lambda: tagsim(source(), "--stream", "--k", 500),
        "k=500, minibatch": lambda: [*peer("MiniBatch", source()), 500],
        "final model": lambda: tagsim(source(), "--k", 50),
        "30% edits": lambda: tagsim(source(edits=0.3), *usual),
        "mapped": lambda: tagsim(nested(), *usual, *mapping),
        "10x vocabulary": lambda: tagsim(source(vocabularies=10), *usual),
        "10x both": lambda: tagsim(source(10 * count, vocabularies=10), *usual),
        "0.3 rare tags each": lambda: tagsim(source(rare_tags=3 * count // 10), *usual),
        "0.3 rare, minibatch": lambda: peer("MiniBatch", source(rare_tags=3 * count // 10)),
        "3 rare tags each": lambda: tagsim(source(rare_tags=3 * count), *usual),
        "3 rare, minibatch": lambda: peer("MiniBatch", source(rare_tags=3 * count)),
        "3 rare, 3x documents": lambda: tagsim(source(3 * count, rare_tags=9 * count), *usual),
        "3 rare, 10x documents": lambda: tagsim(source(10 * count, rare_tags=30 * count), *usual),
        "texts": lambda: tagsim(texts(), *usual, "--text-field", "text"),
        "texts, minibatch": lambda: peer("MiniBatchOnText", texts()),
        "1,000 documents": lambda: tagsim(source(1000)),
        "--help": lambda: [*TAGSIM, "--help"],
    }.items():
        if not re.search(wanted, name) or ("texts" in name and not workload.has_texts(corpus)):
            continue
        threads = {"OMP_NUM_THREADS": "1"} if "minibatch" in name else {}
        seconds, megabytes, _, cpu = timed(command(), **threads)
        yield name, f"{seconds:.2f} s, {cpu:.2f} s of CPU, {megabytes} MB"


def main():
    parser = workload.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--variations", nargs="?", const=".", metavar="PATTERN", help="time other settings, or some"
    )
    arguments = parser.parse_args()
    for corpus in arguments.corpora:
        with TemporaryDirectory() as folder:
            if arguments.variations:
                result = dict(
                    variations(corpus, arguments.documents, Path(folder), arguments.variations)
                )
            else:
                result = beside_peers(corpus, arguments.documents, arguments.repeats, Path(folder))
        print(json.dumps({"corpus": workload.name_of(corpus)} | result), flush=True)


if __name__ == "__main__":
    main()
