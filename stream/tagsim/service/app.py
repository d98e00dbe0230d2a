"""The Faust app that runs a worker, its web server and its search agent."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import faust
from aiohttp import web
from faust.app.base import BootStrategy
from mode import Service

from tagsim.errors import TagsimError
from tagsim.kafka.queries import answer_queries, relay_queries
from tagsim.kafka.session import Sessions
from tagsim.kafka.settings import KafkaSettings
from tagsim.service.settings import ServiceSettings
from tagsim.state.folder import open_folder
from tagsim.web.site import build_site
from tagsim.worker.loop import Worker
from tagsim.worker.searcher import PROCESSES, Searcher

# Faust notes every start and stop under this module's own name.
logging.getLogger(__name__).setLevel(logging.WARNING)
log = logging.getLogger("tagsim.service")


class WithoutKafka(BootStrategy):
    enable_kafka = False


class App(faust.App):
    """Faust runs the process. Its per-record Kafka layer is off: batches go through aiokafka."""

    BootStrategy = WithoutKafka

    def __init__(self, worker: Worker, kafka: KafkaSettings, settings: ServiceSettings) -> None:
        super().__init__(kafka.name)
        searcher = Searcher(worker.metrics, worker.options.encoder)
        self.http = Http(build_site(worker, searcher, settings.host, settings.token), settings)
        self.web_server(self.http)
        self.other_services: list[TaskService] = []
        if kafka.brokers:
            self.stream_service = TaskService(Sessions(worker, kafka, settings.skip_gaps).run)
            queries = self.channel()

            @self.agent(queries, name="search", concurrency=PROCESSES)
            async def search(stream: Any) -> None:
                await answer_queries(stream, searcher)

            self.other_services.append(TaskService(partial(relay_queries, kafka, queries)))
        else:
            folder = settings.state or Path(f"{kafka.name}-state")
            self.stream_service = TaskService(partial(serve_folder, worker, folder))
        for service in (*self.other_services, self.stream_service):
            self.service(service)  # type: ignore[arg-type]

    async def watch_background(self) -> None:
        """Never returns. Raises if any task but the stream fails, or if Faust has crashed."""
        await asyncio.gather(
            self._watch_faust(), *(service.work for service in self.other_services)
        )

    async def _watch_faust(self) -> None:
        await self._crashed.wait()
        raise RuntimeError("a service of the app has crashed") from self.crash_reason

    async def on_first_start(self) -> None:
        # There are no tables: no data folder to make, and no recovery to open the channels.
        self.flow_control.resume()


class TaskService(Service):
    """One long task, whose end, by return or by error, can be awaited."""

    def __init__(self, run: Callable[[], Awaitable[None]]) -> None:
        super().__init__()
        self._run = run

    async def on_start(self) -> None:
        self.work = asyncio.ensure_future(self._run())

    async def on_stop(self) -> None:
        self.work.cancel()
        await asyncio.wait([self.work])


class Http(Service):
    """In place of Faust's own server, which also serves its tables and router to anyone."""

    def __init__(self, site: web.Application, settings: ServiceSettings) -> None:
        super().__init__()
        self._runner = web.AppRunner(site, access_log=None, shutdown_timeout=0.5)
        self._host, self._port = settings.host, settings.port

    @property
    def url(self) -> str:
        host = f"[{self._host}]" if ":" in self._host else self._host
        return f"http://{host}:{self._runner.addresses[0][1]}/"

    async def on_start(self) -> None:
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, self._host, self._port).start()
        except OSError as error:
            raise TagsimError(f"Cannot listen: {error.strerror}. Choose another --port.") from error
        log.info("Serving on %s", self.url)

    async def on_stop(self) -> None:
        await self._runner.cleanup()


async def serve_folder(worker: Worker, folder: Path) -> None:
    with open_folder(folder, write=True) as store:
        role = await worker.leader(store, alone=True)
        log.info("Learning, with the state in %s", folder)
        await worker.serve(role)
