"""Feeds the bundled sample to a service, as any client would."""

import asyncio
import gzip
import random
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from itertools import chain

import click
import msgspec

from tagsim.client import Client
from tagsim.tables import cluster_columns, show

FIRST_PASS_BATCH = 1000
TICK_SECONDS = 0.5
DOCUMENTS_PER_TICK = 50
TICKS_PER_FASHION = 30


def sample() -> list[bytes]:
    return gzip.decompress(files(__package__).joinpath("debian.jsonl.gz").read_bytes()).splitlines()


def ticks() -> Iterator[list[bytes]]:
    """The sample again without end, each time with another section in fashion."""
    records, rng, sections = sample(), random.Random(0), defaultdict(list)
    for record in records:
        sections[msgspec.json.decode(record)["label"]].append(record)
    while True:
        fashion = rng.choice(list(sections.values()))
        for _ in range(TICKS_PER_FASHION):
            pools = rng.choices([records, fashion], [3, 1], k=DOCUMENTS_PER_TICK)
            # An edit without a time of its own would keep the old one, and so make no trend.
            now = b',"time":%f}' % time.time()
            yield [rng.choice(pool).removesuffix(b"}") + now for pool in pools]


async def show_clusters(url: str, live: bool) -> None:
    client, records = Client(url), sample()
    click.echo(
        f"Streaming {len(records):,} Debian packages, tagged by the Debtags project", err=True
    )
    for start in range(0, len(records), FIRST_PASS_BATCH):
        await asyncio.to_thread(client.post_documents, records[start : start + FIRST_PASS_BATCH])
    clusters = await asyncio.to_thread(client.call, "/api/clusters")
    show(clusters, cluster_columns(clusters))
    if not live:
        click.echo("`tagsim demo --live` goes on, with a live page.", err=True)
        return
    click.echo(f"\nWatch them live at {url} (Ctrl-C stops)", err=True)
    for tick in ticks():
        await asyncio.sleep(TICK_SECONDS)
        await asyncio.to_thread(client.post_documents, tick)


def write_feed() -> None:
    for batch in chain([sample()], ticks()):
        sys.stdout.buffer.write(b"\n".join([*batch, b""]))
        sys.stdout.buffer.flush()
        time.sleep(2 * TICK_SECONDS)
