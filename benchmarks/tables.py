"""`tagsim cluster` and `tagsim assign` into each form of output, and `tagsim report`.

On a short file and a long one, it prints the median wall and CPU seconds of the whole process,
and the ratio of the wall time to that of `cluster` into JSON Lines.
"""

import os
import subprocess
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import workload
from tests.support.processes import TAGSIM

FORMS = ("jsonl", "jsonl.gz", "csv", "csv.gz", "parquet")


def timed(*arguments):
    """Wall seconds, and the CPU seconds of the process and its reader."""
    os.sync()  # Or this run would share the cores with writing the last one's files.
    before, started = os.times(), time.perf_counter()
    subprocess.run([*TAGSIM, *map(str, arguments)], check=True, stderr=subprocess.DEVNULL)
    wall, after = time.perf_counter() - started, os.times()
    user = after.children_user - before.children_user
    return wall, user + after.children_system - before.children_system


def titled(records):
    return ((id, f'{line[:-1]}, "title": "A question about {id}"}}') for id, line in records)


def measure(corpus, count, repeats, folder):
    source = workload.write(folder / "in.jsonl", titled(workload.records(corpus, count)))
    state = ["--state", folder / "state"]
    timed("cluster", source, "-o", os.devnull, *state)
    runs = {
        f"{command} {form}{name}": [command, source, "-o", folder / f"out.{form}", *flags, *kept]
        for command, flags in (("cluster", []), ("assign", state))
        for name, kept in (("", []), (", title kept", ["--keep-field", "title"]))
        for form in FORMS
        if not (kept and form.endswith(".gz"))
    }
    runs["report"] = ["report", "-o", folder / "out.html", *state]
    rounds = [{name: timed(*run) for name, run in runs.items()} for _ in range(repeats)]
    return {
        name: list(map(median, zip(*(one[name] for one in rounds), strict=True))) for name in runs
    }


def main():
    parser = workload.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for corpus in arguments.corpora:
        for count in dict.fromkeys([1000, arguments.documents]):
            with TemporaryDirectory() as folder:
                times = measure(corpus, count, arguments.repeats, Path(folder))
            print(f"{workload.name_of(corpus)}, {count:,} documents")
            for name, (wall, cpu) in times.items():
                ratio = wall / times["cluster jsonl"][0]
                print(f"  {name:<28} {wall:6.2f} s {cpu:6.2f} CPU s {ratio:5.2f}×", flush=True)


if __name__ == "__main__":
    main()
