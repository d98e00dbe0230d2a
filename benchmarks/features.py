"""Each feature through each interface, on a short stream and a long one, and then the questions.

The corpus needs `tags` and `text`. It is repeated in its own order, with new ids and rising times.
"""

import gzip
import json
import os
import time
from collections import Counter
from datetime import UTC, datetime
from http.client import HTTPConnection
from itertools import cycle, islice
from statistics import median
from urllib.parse import quote

from benchmarks import workload
from benchmarks.file_speed import timed
from benchmarks.rig import Rig, wait_for_output, withheld
from tagsim.text.keywords import text_tags
from tagsim_core import TagSetKMeans
from tests.support.kafka import Stream
from tests.support.processes import TAGSIM

SHORT, BODY, SECONDS_APART, START = 1000, 5000, 10, 1_600_000_000
ENCODER = "Xenova/all-MiniLM-L6-v2"


def features(tag, other):
    """By name: the flags, and the estimator's parameters. Python has no kept fields."""
    return {
        "no stories": (["--no-stories"], {"stories": False}),
        "the defaults": ([], {}),
        "half-life": (["--half-life", "1d"], {"half_life": "1d"}),
        "words": (["--text-field", "text"], {}),
        "kept field": (["--keep-field", "text"], None),
        "alias": (["--alias", f"{other}={tag}"], {}),
        "encoder": (["--encoder", ENCODER], {"encoder": ENCODER}),
    }


def documents(corpus, count):
    with gzip.open(corpus) as file:
        records = list(map(json.loads, file))
    times = (datetime.fromtimestamp(START + SECONDS_APART * n, UTC) for n in range(count))
    return [
        {"id": f"d{n}", "tags": one["tags"], "text": one["text"], "time": at.isoformat()}
        for n, (one, at) in enumerate(zip(islice(cycle(records), count), times, strict=True))
    ]


def seconds(function, *arguments, **keywords):
    started = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - started


def on_kafka(broker, records, flags):
    stream = Stream(broker.address).create(partitions=6).create("assignments", 6)
    with Rig() as rig:
        with withheld(stream, records):
            rig.serve(*stream.arguments, *flags).ready()
            started = time.monotonic()
        return wait_for_output(stream, len(records)) - started


def post(service, records):
    for start in range(0, len(records), BODY):
        body = "\n".join(line for _, line in records[start : start + BODY])
        connection = HTTPConnection("127.0.0.1", service.port)
        connection.request("POST", "/api/documents", body.encode())
        response = connection.getresponse()
        assert response.read() and response.status == 200


def over_http(records, flags):
    with Rig() as rig:
        return seconds(post, rig.serve(*flags).ready(), records)


def learned(stream, parameters, flags=()):
    model = TagSetKMeans(**{"stories": True} | parameters)
    if "--alias" in flags:
        model.alias_tag(*flags[-1].split("="))
    tags, ids, times = ([one[name] for one in stream] for name in ("tags", "id", "time"))
    words = [text_tags(one["text"]) for one in stream] if "--text-field" in flags else None
    return model.learn_many(tags, ids=ids, times=times, words=words)


def ingest(broker, stream, records, source, wanted):
    for name, (flags, parameters) in wanted.items():
        file = timed(
            [*TAGSIM, "cluster", source, "-o", source.with_name("out"), "--stream", *flags]
        )
        row = file[0], on_kafka(broker, records, flags), over_http(records, flags)
        yield name, *row, parameters is not None and seconds(learned, stream, parameters, flags)


def questions(rig, stream, source, tag):
    state, model = rig.folder / f"state-{len(stream)}", learned(stream, {})
    timed([*TAGSIM, "cluster", source, "-o", os.devnull, "--state", state])
    id = next(one["id"] for one in reversed(stream) if tag in one["tags"])
    service = rig.serve("--state", state).ready()
    cluster, own = service.get("/api/clusters")[0]["cluster"], model.clusters()[0].cluster
    asked = {
        "clusters": (["clusters"], "clusters", model.clusters),
        "stories": (["stories"], "stories", model.stories),
        "trends by day": (["trends", "--by", "day"], "trends?by=day", None),
        "related tags": (["related", tag], f"tags/{quote(tag, '')}", lambda: model.related(tag)),
        "a document": (["documents", id], f"documents/{id}", lambda: model.document(id)),
        "typical members": (
            ["documents", "--cluster", cluster, "--order", "typical", "--limit", 20],
            f"clusters/{cluster}/documents?order=typical&limit=20",
            lambda: model.documents(own),
        ),
        "similar": (
            ["documents", "--like", id],
            f"documents/{id}/similar",
            lambda: model.similar(id),
        ),
        "synonyms": (["synonyms"], "synonyms", model.synonyms),
    }

    def first_and_later(function, *arguments):
        first, *later = (seconds(function, *arguments) for _ in range(6))
        return first, median(later)

    routes = {n: first_and_later(service.get, f"/api/{path}") for n, (_, path, _) in asked.items()}
    service.kill()
    for name, (command, _, method) in asked.items():
        by_command = timed([*TAGSIM, *command, "--state", state])[0]
        yield name, by_command, *routes[name], *(first_and_later(method) if method else (0, 0))


def show(title, rows, digits):
    print(title)
    for name, *times in rows:
        cells = (f"{one:8.{digits}f}" if one else " " * 8 for one in times)
        print(f"  {name:<16}", *cells, flush=True)


def main():
    parser = workload.parser(__doc__, documents=300_000)
    parser.add_argument("--only", nargs="*", help="the features to time")
    arguments = parser.parse_args()
    with Rig() as rig:
        broker = rig.broker()
        for corpus in arguments.corpora:
            for count in dict.fromkeys([SHORT, arguments.documents]):
                stream = documents(corpus, count)
                records = [(one["id"], json.dumps(one)) for one in stream]
                source = workload.write(rig.folder / "in.jsonl", records)
                (tag, _), (other, _) = Counter(t for d in stream for t in d["tags"]).most_common(2)
                wanted = features(tag, other)
                wanted = {name: wanted[name] for name in arguments.only or wanted}
                title = f"{workload.name_of(corpus)}, {count:,} documents, seconds"
                rows = ingest(broker, stream, records, source, wanted)
                show(f"{title}: file, Kafka, HTTP, Python", rows, 2)
                rows = questions(rig, stream, source, tag)
                show(f"{title}: command, HTTP first and later, Python first and later", rows, 4)


if __name__ == "__main__":
    main()
