import json
import os
import shutil
import subprocess

import pytest

from tests.deploy.stack import Stack
from tests.support.processes import ROOT


@pytest.fixture(scope="session")
def program(require):
    """Finds a program on PATH."""

    def find(name):
        require(path := shutil.which(name), f"{name} is not on PATH")
        return path

    return find


@pytest.fixture(scope="session")
def compose(require):
    """The services as Compose reads them on a fresh clone: no .env, and no variables."""
    variables = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    arguments = ["--env-file", os.devnull, "config", "--format", "json"]

    def attempt(*command):
        return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)

    installed = [
        command
        for command in (["docker", "compose"], ["docker-compose"])
        if shutil.which(command[0]) and attempt(*command, "version").returncode == 0
    ]
    require(installed, "neither `docker compose` nor `docker-compose` is on PATH")
    done = attempt(*installed[0], *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="module")
def stack(compose, program, broker, tmp_path_factory):
    stack = Stack(compose, broker.address, tmp_path_factory.mktemp("stack"))
    try:
        yield stack.up(program("prometheus"))
    finally:
        stack.down()
