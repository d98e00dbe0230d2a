"""Runs the app until a signal or a fault, and makes sure that it then ends."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from threading import Timer

import numpy as np

from tagsim.inputs.decoder import Decoder
from tagsim.inputs.options import InputOptions
from tagsim.kafka.merging import merge_order
from tagsim.kafka.settings import KafkaSettings
from tagsim.kafka.wire.batches import batches
from tagsim.kafka.wire.parsing import SLICE_BYTES, slices
from tagsim.kafka.wire.records import Records
from tagsim.processes import reduce_garbage_collection
from tagsim.service.app import App
from tagsim.service.settings import ServiceSettings
from tagsim.worker.loop import Worker
from tagsim.worker.metrics import Metrics
from tagsim_core.options import Options
from tagsim_core.warmup import warm_up, warm_up_scans

log = logging.getLogger(__name__)

# Time for the last commit and snapshot. Giving up loses nothing: the journal has it all.
GRACE_SECONDS = 6.0
DEADLINE_SECONDS = 8.5


def run_service(
    options: Options,
    inputs: InputOptions,
    kafka: KafkaSettings,
    settings: ServiceSettings,
    client: Callable[[str], Awaitable[None]] | None = None,
) -> None:
    """With a `client`, which is given the service's URL, the service ends when that returns."""
    load_kernels(options, kafka)
    reduce_garbage_collection()
    # A thread that is smoothing must hand the interpreter back before a request notices.
    sys.setswitchinterval(0.001)
    worker = Worker(options, inputs, settings.smooth_every, time, Metrics())
    with asyncio.Runner() as runner:
        loop, signalled = runner.get_loop(), asyncio.Event()

        def on_signal(*_: object) -> None:
            # Not on the loop, which may be the very thing that hangs.
            timer = Timer(DEADLINE_SECONDS, os._exit, [0])
            timer.daemon = True
            timer.start()
            loop.call_soon_threadsafe(signalled.set)

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, on_signal)
        runner.run(run_app(worker, kafka, settings, signalled, client))


def load_kernels(options: Options, kafka: KafkaSettings) -> None:
    """Now, or the first documents would wait for them, and every request too."""
    warm_up(stories=bool(options.stories))
    warm_up_scans()
    Decoder(InputOptions()).decode([b'{"id": 1, "tags": ["a"]}'], [], str)
    if kafka.brokers:
        (batch,) = batches(Records.of([(None, bytes(SLICE_BYTES), [])]), transactional=False)
        list(slices(batch._build(), [], 0))
        merge_order(np.zeros(1, int), np.zeros(1), [])


async def run_app(
    worker: Worker,
    kafka: KafkaSettings,
    settings: ServiceSettings,
    stop: asyncio.Event,
    client: Callable[[str], Awaitable[None]] | None = None,
) -> None:
    """Until `stop` is set or a task ends. Raises what a task raised."""
    app = App(worker, kafka, settings)
    await app.start()
    stream = app.stream_service.work
    ends = [stream, *map(asyncio.ensure_future, [stop.wait(), app.watch_background()])]
    if client:
        ends.append(asyncio.ensure_future(client(app.http.url)))
    try:
        done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        log.info("Stopping")
        worker.stopping = True
        if worker.ready.is_set():
            done |= (await asyncio.wait([stream], timeout=GRACE_SECONDS))[0]
        for end in done:
            end.result()
    finally:
        await app.stop()
