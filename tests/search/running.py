"""Running a command in this process."""

import json
from unittest.mock import patch

from click.testing import CliRunner, _NamedTextIOWrapper

from tagsim.cli import main


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)


def lines(*arguments, stdin=None):
    result = run(*arguments, stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))


def on_a_terminal(*arguments, stdin=None):
    with patch.object(_NamedTextIOWrapper, "isatty", lambda _: True):
        plain = {"TERM": "dumb", "COLUMNS": "120"}
        return CliRunner(env=plain).invoke(main, arguments, stdin, catch_exceptions=False).stdout


def json_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)
