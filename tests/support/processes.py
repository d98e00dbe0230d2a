"""tagsim and Apache Kafka as real processes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
BROKER = ROOT / "deploy/kafka/broker"
TAGSIM = [sys.executable, "-m", "tagsim"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(probe, seconds=60):
    """The probe's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return result


def environment(**extra):
    return {k: v for k, v in os.environ.items() if not k.startswith("TAGSIM_")} | extra


def pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading), os.fdopen(writing, "w")


def write_and_close(file, text):
    with file:
        file.write(text)


def launch(command, **settings):
    """Starts each process here. In the tests it is `Forks.launch`."""
    return subprocess.Popen(command, **settings)


def run(*arguments, input="", code=0, env=None):
    """Run a command to its end, and check its exit code."""
    command = [*TAGSIM, *map(str, arguments)]
    (stdin, given), (printed, stdout), (complained, stderr) = pipe(), pipe(), pipe()
    with stdin, stdout, stderr:
        streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        process = launch(command, **streams, cwd=Path.cwd(), env=environment(**env or {}))
    with printed, complained, ThreadPoolExecutor() as pool:
        texts = [pool.submit(end.read) for end in (printed, complained)]
        pool.submit(write_and_close, given, input)
        try:
            ended = process.wait(120)
        finally:
            process.kill()
    done = subprocess.CompletedProcess(command, ended, *(text.result() for text in texts))
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def rigged(constants=None, after=None, nth=1, then="die", once_exists=None):
    """A launcher of tagsim with other `constants`, by their full names.

    `after` the `nth` call of the named function it will `then` die, freeze, or hang from then on.
    With `once_exists`, calls count only once that file exists. A coroutine can instead be
    left out while it exists, with "skip".
    """
    plan = json.dumps([constants or {}, [after, nth, then, once_exists]])
    return [sys.executable, "-m", "tests.support.crashing", plan]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


class Process:
    def __init__(self, command, log, env=None):
        self.command, self.log_path, self.env = list(map(str, command)), log, env or {}
        self.start()

    def start(self):
        with self.log_path.open("ab") as log, Path(os.devnull).open() as nothing:
            self.process = launch(
                self.command,
                stdin=nothing,
                stdout=log,
                stderr=log,
                cwd=self.log_path.parent,
                env=environment(**self.env),
            )
        return self

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def running(self):
        return self.process.poll() is None

    def wait(self, seconds=60):
        return self.process.wait(seconds)

    def stop(self, seconds=10):
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        return self.wait(seconds)

    def terminate(self):
        self.process.terminate()

    def kill(self):
        self.process.kill()
        self.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Broker(Process):
    def __init__(self, folder, settings=None, port=None):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        folder.mkdir(exist_ok=True)
        extra = [word for item in (settings or {}).items() for word in ("--set", "=".join(item))]
        command = [BROKER, "--port", self.port, "--dir", folder, *extra]
        super().__init__(command, folder / "broker.log")

    def start(self):
        self.log_path.unlink(missing_ok=True)
        return super().start()

    def ready(self):
        eventually(lambda: "Kafka Server started" in self.log or not self.running, 120)
        assert self.running, self.log
        return self


class Client:
    """Asks a service on loopback. A subclass has its `log`, and says whether it is `running`."""

    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def request(self, method, path, body=None, headers=None):
        """The status, the body (decoded if it is JSON) and the headers."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, data, headers or {})
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.loads(text) if is_json else text, response.headers

    def get(self, path):
        status, body, _ = self.request("GET", path)
        assert status == 200, body
        return body

    def post(self, path, body):
        status, body, _ = self.request("POST", path, body)
        assert status == 200, body
        return body

    def status_of(self, path):
        with suppress(ConnectionError):
            return self.request("GET", path)[0]
        return None

    def ready(self):
        eventually(lambda: not self.running or self.status_of("/readyz") == 200)
        assert self.running, self.log
        return self

    def metric(self, name, **labels):
        """The sum of the series with these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics"))
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )


class Service(Client, Process):
    """`tagsim serve`, or another `launcher` of it, on a port of its own."""

    def __init__(self, folder, *arguments, env=None, launcher=TAGSIM):
        Client.__init__(self, free_port())
        command = [*launcher, "serve", "--port", self.port, *arguments]
        Process.__init__(self, command, folder / f"service-{self.port}.log", env)
