"""Python processes that are forked from one that has imported tagsim, which takes seconds.

Each is a real process with its own arguments, environment, folder, streams and signals, and it
ends as any interpreter does. Run as a program, this file is the server that forks them.
"""

import fcntl
import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from importlib import import_module

from tests.support.processes import ROOT


class Forks:
    """Two servers take turns, so that a restart hashes strings differently, as a real one does."""

    def __init__(self):
        self._servers, self._turn = [], 0

    def launch(self, command, **settings):
        """Forks `python -m`, unless it is given a variable that Python or an import might read."""
        given = dict(settings["env"].items() - os.environ.items())
        only_options = all(name.startswith("TAGSIM_") for name in given)
        if not only_options or command[:2] != [sys.executable, "-m"]:
            return subprocess.Popen(command, **settings)
        self._servers = self._servers or [ForkServer(), ForkServer()]
        self._turn += 1
        return self._servers[self._turn % 2].start(command, **settings)

    def close(self):
        for server in self._servers:
            server.close()


class ForkServer:
    """It ends when it is closed, or when this process does."""

    def __init__(self):
        self._requests, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-m", __name__]
            self._process = subprocess.Popen(command, stdin=theirs, cwd=ROOT)

    def start(self, command, *, stdin, stdout, stderr, cwd, env):
        """As `subprocess.Popen`, for `python -m MODULE ...` and with open files."""
        ours, theirs = socket.socketpair()
        with theirs:
            files = [file.fileno() for file in (theirs, stdin, stdout, stderr)]
            socket.send_fds(self._requests, [b"."], files)
        ours.sendall(json.dumps([command[2:], str(cwd), env]).encode())
        ours.shutdown(socket.SHUT_WR)
        return Forked(command, ours)

    def close(self):
        self._requests.close()
        self._process.wait()


class Forked:
    """The methods of a `subprocess.Popen`. The `reports` are its id, and later its exit code."""

    def __init__(self, command, reports):
        self.args, self._reports, self.returncode = command, reports, None
        self.pid = self._next_report()

    def _next_report(self):
        report = self._reports.recv(4, socket.MSG_WAITALL)
        assert report, "the fork server has died"
        return int.from_bytes(report, signed=True)

    def poll(self, seconds=0):
        if self.returncode is None and select.select([self._reports], [], [], seconds)[0]:
            self.returncode = self._next_report()
            self._reports.close()
        return self.returncode

    def wait(self, timeout):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def load_kernels():
    """One process at a time, so that the first compiles them and the others find them cached."""
    from tagsim.kafka.settings import KafkaSettings
    from tagsim.service import process
    from tagsim_core.options import Options

    with open(__file__) as lock:  # noqa: PTH123
        fcntl.flock(lock, fcntl.LOCK_EX)
        process.load_kernels(Options(stories=True), KafkaSettings("unused"))


def preload():
    from tagsim.cli import COMMANDS

    for name in ["files.job", "inputs.files", *(f"commands.{command}" for command in COMMANDS)]:
        import_module(f"tagsim.{name}")
    load_kernels()
    gc.freeze()  # Or each fork would copy all these objects' pages as it collects.


def reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def next_fork():
    """Returns once in each fork, with its socket and streams. The server never returns."""
    signal.signal(signal.SIGCHLD, reap)
    requests = socket.socket(fileno=0)
    while files := socket.recv_fds(requests, 1, 4)[1]:
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            requests.detach()
            return socket.socket(fileno=files[0]), files[1:]
        for file in files:
            os.close(file)
    os._exit(0)


def run(client, streams):
    """Fork once more, because only a parent learns an exit code."""
    with client.makefile("rb") as request:
        arguments, folder, variables = json.load(request)
    if pid := os.fork():
        for stream in streams:
            os.close(stream)
        with suppress(BrokenPipeError):
            client.sendall(pid.to_bytes(4))
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            client.sendall(code.to_bytes(4, signed=True))
        os._exit(0)
    client.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    # Python has noted what kinds of file its streams were, so they are opened again.
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        errors, buffering = getattr(sys, name).errors, 1 if name == "stderr" else -1
        mode = "w" if number else "r"
        setattr(sys, name, open(number, mode, buffering, errors=errors, closefd=False))  # noqa: SIM115
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv = arguments
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    preload()
    run(*next_fork())
