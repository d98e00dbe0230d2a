import asyncio
import fcntl
import gc
import inspect
import logging
import os
import signal
import subprocess
import threading
import time
from contextlib import closing
from unittest.mock import patch

import pytest

from tests.support.forking import Forks, load_kernels
from tests.support.kafka import Stream
from tests.support.processes import BROKER, ROOT, Broker, Service

# In the tests and all that they start, a kernel that leaves its arrays raises.
# Numba's cache does not tell checked kernels from others, so they get their own.
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(ROOT / ".pytest_cache/kernels")}
# As the command sets them for itself. More BLAS threads would only spin beside the other tests.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "NUMPY_MADVISE_HUGEPAGE": "0"}
# A broker that lives for a minute spends more on verifying and optimising code than on work.
os.environ["JDK_JAVA_OPTIONS"] = (
    "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
# A background job ignores SIGINT, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# These mostly wait. They start first, so that the run does not end with one of them alone.
LONGEST = {"test_recovery", "test_slow_broker", "test_security", "test_page", "test_page_on_kafka"}


def pytest_sessionstart(session):
    if hasattr(session.config, "workerinput"):  # Or each worker would compile them as it collects.
        load_kernels()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in LONGEST)


def pytest_collection_finish():
    gc.freeze()  # Every full collection would walk all the modules again.


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """A test may be a coroutine."""
    if inspect.iscoroutinefunction(test := pyfuncitem.obj):
        names = inspect.signature(test).parameters
        asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in names}))
        return True
    return None


@pytest.fixture(scope="session", autouse=True)
def forks():
    with closing(Forks()) as forks, patch("tests.support.processes.launch", forks.launch):
        yield


@pytest.fixture(scope="session")
def require():
    """Skip a test that lacks a real program, or under CI=true fail it."""

    def check(present, missing):
        if not present:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(missing)

    return check


@pytest.fixture(scope="session")
def kafka_jars(require):
    with BROKER.open() as script:
        fcntl.flock(script, fcntl.LOCK_EX)  # Several test processes may want them at once.
        fetch = subprocess.run([BROKER, "--fetch"], capture_output=True, text=True)
    require(fetch.returncode == 0, fetch.stderr.strip().rpartition("\n")[2])


@pytest.fixture(scope="session")
def broker(kafka_jars, tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("kafka"), {"group.min.session.timeout.ms": "1000"})
    try:
        yield broker.ready()
    finally:
        broker.kill()


@pytest.fixture
def stream(broker):
    return Stream(broker.address)


@pytest.fixture
def serve(tmp_path):
    """Starts services, and ends them after the test."""
    started = []

    def start(*arguments, **settings):
        started.append(Service(tmp_path, *arguments, **settings))
        return started[-1]

    yield start
    for service in started:
        service.kill()
        print(service.log)


@pytest.fixture
def embed(tmp_path, monkeypatch, caplog):
    """Like `serve`, but in this process. It is seconds quicker, and `monkeypatch` reaches it."""
    from tests.support.embedded import Embedded  # Numba must load after its settings above.

    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.CRITICAL, "aiokafka")
    caplog.set_level(logging.INFO, "tagsim")
    started = []

    def start(*arguments, clock=time):
        started.append(Embedded(*arguments, clock=clock))
        return started[-1]

    yield start
    for service in started:
        service.terminate()
    for service in started:
        service.wait()


@pytest.fixture(scope="session")
def minilm(require):
    """The name of a real encoder, which is downloaded once."""
    from tagsim_core.encoder.loading import EncoderError, load_encoder

    try:
        return load_encoder("Xenova/all-MiniLM-L6-v2", download=True).name
    except EncoderError as error:
        return require(False, str(error))


@pytest.fixture
def encoded(minilm, monkeypatch):
    """Each text that is encoded in this process from now on, with the name of the thread."""
    from tagsim_core.encoder.onnx import Encoder
    from tagsim_core.encoder.tag_cache import tag_cache

    calls, encode = [], Encoder.encode

    def noting(self, texts):
        calls.extend((text, threading.current_thread().name) for text in texts)
        return encode(self, texts)

    tag_cache.cache_clear()
    monkeypatch.setattr(Encoder, "encode", noting)
    return calls
