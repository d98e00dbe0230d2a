"""The largest legal inputs of each kind, and the peak memory of a worker that gets them.

    python -m benchmarks.memory [--cgroup DIR]

DIR is a memory cgroup, of version 1 or 2, in which this may make another.
"""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import sample

from benchmarks.corpora import print_head, print_row
from benchmarks.rig import Rig
from benchmarks.soak import peak_megabytes
from tests.support.kafka import Stream

CAP = 2 * 2**30
_numbers = count()


def lines(documents, tags):
    made = ({"id": next(_numbers), "tags": tags()} for _ in range(documents))
    return [json.dumps(record, ensure_ascii=False).encode() for record in made]


def fresh(tags, pattern="{:x}"):
    return lambda: [pattern.format(next(_numbers)) for _ in range(tags)]


def posts(service, bodies, at_once):
    def post(body):
        while (status := service.request("POST", "/api/documents", b"\n".join(body))[0]) == 503:
            time.sleep(1)
        assert status == 200, status

    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(lambda make: post(make()), bodies))


def backlog(service, stream, records):
    big = {"compression.type": "zstd", "message.max.bytes": 10**8, "linger.ms": 100}
    big["queue.buffering.max.kbytes"] = 4 * 2**20
    stream.produce(((None, record) for record in records), **big)
    stream.drained(900)


def cases():
    same, long = lines(1, fresh(8000, "{:0500}")), "😀" * 490 + "{:x}"
    padded = json.dumps({"tags": ["a", "b"], "text": "x" * 900_000}).encode()
    yield "A 4 MB document, 200 times", posts, [lambda: same] * 200, 1
    yield "12 posts of 16 MB at once", posts, [lambda: lines(350_000, fresh(2))] * 12, 12
    yield "Long tags, all new", posts, [lambda: lines(8, fresh(1000, long))] * 40, 2
    yield (
        "Tags that NFKC expands",
        posts,
        [lambda: lines(10, fresh(1000, "ﷺ" * 490 + "{:x}"))] * 8,
        2,
    )
    yield "10,000 tags each, all new", posts, [lambda: lines(150, fresh(10_000))] * 8, 2
    yield "128 tags each, all new", posts, [lambda: lines(11_000, fresh(128))] * 8, 2
    known = fresh(30_000)()
    yield "1,000 known tags each", posts, [lambda: lines(1500, lambda: sample(known, 1000))] * 30, 2
    beside = [lambda: lines(7000, lambda: known[:2] + fresh(1, long)())]
    yield "Long new tags beside known ones", posts, beside * 24, 2
    yield "A zstd backlog of 900 kB records", backlog, [padded] * 3000


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cgroup", type=Path, help="enforce 2 GiB in a new cgroup under this one")
    parser.add_argument("--only", help="a part of a case's name")
    arguments = parser.parse_args()
    with Rig() as rig:
        stream = Stream(rig.broker().address)
        if arguments.cgroup:
            group = arguments.cgroup / rig.folder.name
            group.mkdir()
            rig.callback(group.rmdir)
            limits = [group / name for name in ("memory.max", "memory.limit_in_bytes")]
            next(filter(Path.exists, limits)).write_text(str(CAP))
        service = rig.serve(*stream.arguments)
        if arguments.cgroup:
            (group / "cgroup.procs").write_text(str(service.process.pid))
        print_head("One after the other, in one worker", "Seconds", "Peak so far, MiB")
        for name, send, *load in cases():
            if arguments.only is None or arguments.only in name:
                started = time.monotonic()
                with suppress(ConnectionError):
                    send(service.ready(), *[stream] * (send is backlog), *load)
                assert service.running, f"{name}: the worker ended with {service.wait()}"
                print_row(name, round(time.monotonic() - started), peak_megabytes(service))


if __name__ == "__main__":
    main()
