"""Kafka to Kafka: a warm worker's CPU a document, beside Bytewax, Quix Streams and Faust."""

import json
import sys
import time
from itertools import product
from statistics import median

from benchmarks import workload
from benchmarks.rig import Rig, cpu_seconds, wait_for_output, withheld
from tests.support.kafka import Stream
from tests.support.processes import Process

RIVER_SLICE = 500
WARM_UP_SECONDS = 6
ROADS = ["tagsim", "bytewax", "quix", "pass_through", "faust_river"]
# Only these are near enough for the noise to matter, so only they are repeated.
CLOSE = ["tagsim", "bytewax"]


def measure(broker, road, records, count, peer_python):
    stream = Stream(broker.address).create(partitions=6).create("assignments", 6)
    with Rig() as rig:
        # Faust reads open transactions, so its few records are sent only once it is warm.
        early, late = ([], list(records)) if road == "faust_river" else (records, [])
        with withheld(stream, early):
            if road == "tagsim":
                worker = rig.serve(*stream.arguments, "--k", 50).ready()
            else:
                python = peer_python if road in ("bytewax", "quix") else sys.executable
                command = [
                    python,
                    workload.PEERS / "on_kafka.py",
                    road,
                    broker.address,
                    stream.name,
                ]
                threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
                worker = rig.own(Process(command, rig.folder / "peer.log", threads))
            time.sleep(WARM_UP_SECONDS * (2 if road == "faust_river" else 1))
            assert worker.running, worker.log
            assert not stream.messages("assignments"), "it read uncommitted records"
            cpu, started = cpu_seconds(worker), time.monotonic()
        stream.produce(late)
        ended = wait_for_output(stream, count)
        time.sleep(0.3)
        cpu = cpu_seconds(worker) - cpu
        assert len(stream.messages("assignments")) == count
    topics = [stream.topic(role) for role in ("documents", "state") if stream.partitions(role)]
    for deletion in stream.admin.delete_topics(topics).values():
        deletion.result()
    return {"cpu_us": round(cpu / count * 1e6, 2), "per_second": round(count / (ended - started))}


def summary(runs):
    medians = {name: median(run[name] for run in runs) for name in runs[0]}
    return medians | {"each": [run["cpu_us"] for run in runs]}


def main():
    parser = workload.parser(__doc__)
    parser.add_argument("--roads", nargs="+", default=ROADS, choices=ROADS)
    parser.add_argument("--peer-python", default=sys.executable, help="has Bytewax and Quix")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with Rig() as rig:
        broker = rig.broker()
        for corpus in arguments.corpora:
            runs = {road: [] for road in arguments.roads}
            for repeat, road in product(range(arguments.repeats), runs):
                if repeat and road not in CLOSE:
                    continue
                count = RIVER_SLICE if road == "faust_river" else arguments.documents
                records = workload.records(corpus, count)
                runs[road].append(measure(broker, road, records, count, arguments.peer_python))
            result = {road: summary(found) for road, found in runs.items()}
            print(json.dumps({"corpus": workload.name_of(corpus)} | result), flush=True)


if __name__ == "__main__":
    main()
