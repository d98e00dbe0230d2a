"""Several workers: CPU a document for each role, failover time, and quality on labelled corpora."""

import gzip
import json
import random
import time

from sklearn.metrics import adjusted_mutual_info_score

from benchmarks import workload
from benchmarks.rig import Rig, cpu_seconds, wait_for_output, withheld
from tests.support.kafka import Stream
from tests.support.processes import eventually

PARTITIONS = 12


def group(rig, broker, size, *flags):
    """A stream and its settled workers, the learner first."""
    stream = Stream(broker.address).create(partitions=PARTITIONS)
    workers = [rig.serve(*stream.arguments, *flags) for _ in range(size)]
    for worker in workers:
        worker.ready()
    time.sleep(2)
    return stream, sorted(workers, key=lambda worker: -worker.ready().metric("tagsim_learner"))


def cost(broker, corpus, count, size):
    """Each worker's CPU over the stream's documents, and a follower's over its own."""
    with Rig() as rig:
        stream, workers = group(rig, broker, size, "--k", 50)
        with withheld(stream, workload.records(corpus, count)):
            before = list(map(cpu_seconds, workers))
        wait_for_output(stream, count)
        eventually(lambda: workers[0].get("/api/status")["documents"] == count)
        spent = [cpu_seconds(worker) - cpu for worker, cpu in zip(workers, before, strict=True)]
        followed = sum(worker.metric("tagsim_documents_total") for worker in workers[1:])
    return {
        "learner_us_per_stream_document": round(spent[0] / count * 1e6, 2),
        "follower_us_per_own_document": followed and round(sum(spent[1:]) / followed * 1e6, 2),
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
    arguments = parser.parse_args()
    with Rig() as rig:
        broker = rig.broker()
        for corpus in arguments.corpora:
            result = {"corpus": workload.name_of(corpus)}
            if "cost" in arguments.parts:
                result["cost"] = {
                    n: cost(broker, corpus, arguments.documents, n) for n in (1, 2, 4)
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
