"""Ever-new ids, tags and topics: speed and memory by tenth, then recovery from an empty disk."""

import argparse
import json
import time

import numpy as np

from benchmarks.rig import Rig, cpu_seconds, loop_seconds, megabytes, wait_for_output, withheld
from tests.support.kafka import Stream
from tests.support.processes import eventually

TOPICS, TOPIC_TAGS, DOCUMENTS_PER_NEW_TOPIC = 60, 3000, 100_000


def records(start, stop):
    """Six long-tailed tags of a topic, and for every fourth document a tag that is its alone."""
    rng = np.random.default_rng(start)
    for first in range(start, stop, 100_000):
        numbers = np.arange(first, min(first + 100_000, stop))
        topics = numbers // DOCUMENTS_PER_NEW_TOPIC + rng.integers(TOPICS, size=len(numbers))
        ranks = (TOPIC_TAGS ** rng.random((len(numbers), 6))).astype(int)
        for number, topic, row in zip(
            numbers.tolist(), topics.tolist(), ranks.tolist(), strict=True
        ):
            tags = [f"t{topic}-{rank}" for rank in row] + [f"once{number}"] * (number % 4 == 0)
            yield f"d{number}", json.dumps({"id": f"d{number}", "tags": tags})


def peak_megabytes(service):
    with open(f"/proc/{service.process.pid}/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) // 1024 for line in status if line.startswith("VmHWM"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=20_000_000)
    tenth = parser.parse_args().documents // 10
    with Rig() as rig:
        stream = Stream(rig.broker().address)
        service = rig.serve(*stream.arguments).ready()
        for done in range(0, 10 * tenth, tenth):
            with withheld(stream, records(done, done + tenth)):
                cpu, loop = cpu_seconds(service), loop_seconds(service)
            started = time.monotonic()
            ended = wait_for_output(stream, done + tenth)
            result = {
                "documents": done + tenth,
                "per_second": round(tenth / (ended - started)),
                "cpu_us": round((cpu_seconds(service) - cpu) / tenth * 1e6, 1),
                "loop_us": round((loop_seconds(service) - loop) / tenth * 1e6, 1),
                "megabytes": megabytes(service),
                "peak_megabytes": peak_megabytes(service),
                "clusters": service.get("/api/status")["clusters"],
            }
            held = {kind: service.metric("tagsim_held", kind=kind) for kind in ("tags", "pairs")}
            print(json.dumps(result | held), flush=True)

        # The worst moment: the journal is nearly due for its next snapshot.
        done = 10 * tenth
        while not 0.85 < service.metric("tagsim_journal_ratio") < 1:
            stream.produce(records(done, done := done + 100_000))
            eventually(lambda n=done: service.get("/api/status")["documents"] == n)
        service.kill()
        started = time.monotonic()
        assert service.start().ready().get("/api/status")["documents"] == done
        print(json.dumps({"recovery_seconds": round(time.monotonic() - started, 1)}))


if __name__ == "__main__":
    main()
