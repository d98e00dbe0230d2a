"""Several workers: CPU a document for each role, failover time, and quality on labelled corpora."""

import gzip
import json
import random
import time

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks import workload
from benchmarks.rig import Rig, cpu_seconds, loop_seconds, wait_for_output, withheld
from tests.support.kafka import Stream
from tests.support.processes import eventually

PARTITIONS = 12
# A cold start's many refits are no part of a running service's cost.
WARM_UP = 500_000


def group(rig, broker, size, *flags):
    """A stream and its settled workers, the learner first."""
    stream = Stream(broker.address).create(partitions=PARTITIONS)
    workers = [rig.serve(*stream.arguments, *flags) for _ in range(size)]
    for worker in workers:
        worker.ready()
    time.sleep(2)
    return stream, sorted(workers, key=lambda worker: -worker.ready().metric("tagsim_learner"))


def cost(broker, corpus, count, size):
    """With the defaults: the learner's CPU over the stream's documents, a follower's over its own.

    The learner's loop is given apart, since that one thread is the ceiling.
    """

    def spent():
        return np.array([(cpu_seconds(one), loop_seconds(one)) for one in workers])

    def feed(count, total, prefix):
        with withheld(stream, workload.records(corpus, count, prefix=prefix)):
            before = spent(), taken()
        wait_for_output(stream, total)
        eventually(lambda: workers[0].get("/api/status")["documents"] == total)
        return (spent() - before[0]) * 1e6, taken() - before[1]

    def taken():
        return np.array([worker.metric("tagsim_documents_total") for worker in workers])

    with Rig() as rig:
        stream, workers = group(rig, broker, size)
        feed(WARM_UP, WARM_UP, "warm")
        micros, own = feed(count, WARM_UP + count, "d")
    followers, followed = float(micros[1:, 0].sum()), int(own[1:].sum())
    whole, loop = (micros[0] / count).round(2).tolist()
    return {
        "learner_own_share": round(float(own[0]) / count, 2),
        "learner_us_per_stream_document": whole,
        "learner_loop_us_per_stream_document": loop,
        "follower_us_per_own_document": followed and round(followers / followed, 2),
    }


def failover(broker, corpus):
    """From the learner's death until documents sent after it are all committed."""
    with Rig() as rig:
        stream, workers = group(rig, broker, 3)
        stream.produce(workload.records(corpus, 900_000))
        stream.drained()
        workers[0].kill()
        started = time.monotonic()
        stream.produce(workload.records(corpus, 1000))
        stream.drained()
        return round(time.monotonic() - started, 1)


def quality(broker, documents, size, seed):
    """Emitted AMI on a cold start, with the whole corpus produced as fast as it goes."""
    documents = random.Random(seed).sample(documents, len(documents))
    labels = [document["label"] for document in documents]
    with Rig() as rig:
        stream, _ = group(rig, broker, size, "--k", len(set(labels)))
        stream.produce(documents)
        found = {a["id"]: str(a["cluster"]) for a in stream.read("assignments", len(documents))}
    return round(adjusted_mutual_info_score(labels, [found[d["id"]] for d in documents]), 3)


def main():
    parser = workload.parser(__doc__, documents=2_000_000)
    parser.add_argument("--parts", nargs="+", default=["cost", "failover", "quality"])
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    arguments = parser.parse_args()
    with Rig() as rig:
        broker = rig.broker()
        for corpus in arguments.corpora:
            result = {"corpus": workload.name_of(corpus)}
            if "cost" in arguments.parts:
                result["cost"] = {
                    n: cost(broker, corpus, arguments.documents, n) for n in arguments.workers
                }
            if "failover" in arguments.parts:
                result["failover_seconds"] = failover(broker, corpus)
            with gzip.open(corpus) as file:
                documents = list(map(json.loads, file))
            if "quality" in arguments.parts and "label" in documents[0]:
                result["ami"] = {
                    size: [quality(broker, documents, size, seed) for seed in range(3)]
                    for size in (1, 3)
                }
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
