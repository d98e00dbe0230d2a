"""Whether revisions keep a table right, and how fast and well remembered documents are found."""

import asyncio
import json
import random
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from urllib.parse import quote

import aiohttp
import numpy as np

from benchmarks import corpora, latency, workload
from benchmarks.rig import Rig, megabytes
from tagsim_core.driver import Driver
from tagsim_core.kernels.geometry import unit
from tagsim_core.learner import Learner
from tagsim_core.options import Options
from tagsim_core.queries.documents import Catalogue
from tests.support.audit import downstream
from tests.support.documents import batch_of
from tests.support.kafka import Stream

SETTLE_SECONDS = 30
# Each reader waits this long between an answer and its next question.
THINK_SECONDS = 0.1


def table_of(stream):
    """What a consumer of the three topics holds."""
    updates = {update["cluster"]: update for update in stream.read("clusters")}

    def live(id):
        while id is not None and updates[id]["event"] in ("merged", "retired"):
            id = updates[id].get("into")
        return id

    named = downstream(stream.read("assignments"), stream.read("revisions"))
    return {id: live(cluster) for id, cluster in named.items()}


def revisions(rig, broker, records, per_second=None):
    stream = Stream(broker.address)
    service = rig.serve(*stream.arguments).ready()
    records = [{"id": str(n), "tags": record["tags"]} for n, record in enumerate(records)]
    for start in range(0, len(records), step := per_second or len(records)):
        stream.produce(records[start : start + step])
        time.sleep(1 if per_second else 0)
    time.sleep(SETTLE_SECONDS)
    table, served, after = table_of(stream), {}, ""
    while after is not None:
        page = service.get(f"/api/documents?limit=1000{after}")
        served |= {one["id"]: one["cluster"] for one in page["documents"]}
        after = page["next"] and f"&after={page['next']}"
    afresh = service.post("/api/assign", records)
    service.kill()
    return {
        "as_served": np.mean([served.get(id) == table[id] for id in table]).round(4),
        "as_afresh": np.mean([table[one["id"]] == one["cluster"] for one in afresh]).round(4),
        "revised": round(len(stream.read("revisions")) / len(records), 4),
    }


async def read(port, paths, readers, until):
    """Each route's answer times, under readers that ask the routes in turn."""
    seconds = defaultdict(list)

    async def reader(session):
        while not until():
            for name in random.sample(list(paths), len(paths)):
                started = time.perf_counter()
                async with session.get(f"/api/{paths[name]()}") as answer:
                    assert answer.status == 200, await answer.text()
                    await answer.read()
                seconds[name].append(time.perf_counter() - started)
                await asyncio.sleep(random.uniform(0, 2 * THINK_SECONDS))

    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:
        await asyncio.gather(*(reader(session) for _ in range(readers)))
    return {name: latency.percentiles(np.array(times)) for name, times in seconds.items()}


def under_load(rig, broker, corpus, remembered, readers, without, seconds=40):
    """At the caps on documents and tags, while 10,000 documents a second arrive."""
    stream, count = Stream(broker.address), seconds * latency.RATE
    service = rig.serve(*stream.arguments).ready()
    stream.produce(workload.records(corpus, remembered, rare_tags=remembered // 4, prefix="old"))
    stream.drained(600)
    # A broker's first seconds of small transactions are its compiler's.
    latency.produce(broker.address, stream.topic("documents"), corpus, count // 2, prefix="warm")
    tags = [quote(one["tag"], safe="") for one in service.get("/api/tags?limit=1000")["tags"]]
    clusters = [one["cluster"] for one in service.get("/api/clusters")[:10]]

    def document():
        return f"documents/old{random.randrange(2 * count, remembered)}"

    paths = {
        "lookup": document,
        "members": lambda: f"clusters/{random.choice(clusters)}/documents",
        "similar": lambda: f"{document()}/similar",
        "tag": lambda: f"tags/{random.choice(tags)}",
        "suggest": lambda: f"suggest?tag={random.choice(tags)}&tag={random.choice(tags)}",
    }
    paths = {name: path for name, path in paths.items() if name not in without}
    revised, output = service.metric("tagsim_revisions_total"), stream.topic("assignments")
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        seen = pool.submit(latency.consume, broker.address, output, count, from_end=True)
        time.sleep(3)
        topic = stream.topic("documents")
        due = pool.submit(
            latency.produce, broker.address, topic, corpus, count, rare_tags=count // 4
        )
        while service.status_of("/api/documents/d0") == 404:
            time.sleep(0.05)
        result = asyncio.run(read(service.port, paths, readers, due.done))
        result["committed"] = latency.percentiles(seen.result() - due.result())
    result["revised"] = round((service.metric("tagsim_revisions_total") - revised) / count, 4)
    result["megabytes"] = megabytes(service)
    service.kill()
    return result


def recall(records, count, queries=50):
    """The share of the exact top ten, among documents that each join halves of two real ones."""
    rng, driver = random.Random(0), Driver(Learner(Options(stories=False)))
    sets = [record["tags"] for record in records]
    for start in range(0, count, 10_000):
        pairs = (rng.sample(sets, 2) for _ in range(10_000))
        mixed = [list(dict.fromkeys(one[::2] + other[1::2])) for one, other in pairs]
        list(driver.feed(batch_of(list(enumerate(mixed, start))).documents))
    catalogue, asked = Catalogue.of(driver.learner), np.array(rng.sample(range(count), queries))

    def points(rows):
        return unit(catalogue.placement.points(catalogue.table, rows))

    targets = points(asked)
    cosines = np.vstack(
        [points(rows) @ targets.T for rows in np.array_split(np.arange(count), 100)]
    )
    cosines[asked, np.arange(queries)] = -1
    tenths = np.partition(cosines, -10, axis=0)[-10]
    hits = [
        sum(
            cosines[int(one["id"]), at] >= tenths[at] - 1e-5
            for one in catalogue.similar(str(row), 10)
        )
        for at, row in enumerate(asked)
        if targets[at].any()
    ]
    return {"mean": float(np.mean(hits)), "least": int(min(hits))}


def main():
    parser = workload.parser(__doc__)
    parser.add_argument("--only", choices=["revisions", "reads", "recall"])
    parser.add_argument("--readers", type=int, nargs="+", default=[2, 16])
    parser.add_argument("--without", nargs="+", default=[], help="routes that no reader asks")
    arguments = parser.parse_args()

    def report(**result):
        print(json.dumps({"corpus": workload.name_of(corpus)} | result), flush=True)

    for corpus in arguments.corpora:
        records = corpora.read(corpus)
        if arguments.only in (None, "recall"):
            report(recall=recall(records, arguments.documents))
        with Rig() as rig:
            broker = rig.broker() if arguments.only != "recall" else None
            if arguments.only in (None, "revisions"):
                by_label = sorted(records, key=lambda record: str(record.get("label")))
                report(by_label=revisions(rig, broker, by_label))
                report(steady=revisions(rig, broker, corpora.shuffled(records, 0), 2000))
            for readers in arguments.readers * (arguments.only in (None, "reads")):
                load = arguments.documents, readers, arguments.without
                report(readers=readers, **under_load(rig, broker, corpus, *load))


if __name__ == "__main__":
    main()
