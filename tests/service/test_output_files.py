import json
import os
import shlex
import signal
import stat
import subprocess
from pathlib import Path

import click
import pytest

from tagsim.errors import TagsimError
from tagsim.files.output_files import check_outputs, open_output
from tests.support.documents import topical
from tests.support.processes import TAGSIM, environment, eventually, lines, write_lines


@pytest.fixture
def folder(tmp_path):
    write_lines(tmp_path / "in", topical(60))
    (tmp_path / "old").write_text("old\n")
    (tmp_path / "s").mkdir()
    (tmp_path / "s/state.sqlite").write_text("state")
    (tmp_path / "soft").symlink_to("in")
    (tmp_path / "hard").hardlink_to(tmp_path / "in")
    (tmp_path / "soft-state").symlink_to("s")
    (tmp_path / "hard-state").hardlink_to(tmp_path / "s/state.sqlite")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shell(folder, line):
    command = f"{shlex.join(TAGSIM)} {line}"
    return subprocess.run(
        command, shell=True, cwd=folder, env=environment(), capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("outputs", "state", "message"),
    [
        (["in"], None, "an input"),
        (["soft"], None, "an input"),
        (["new", "hard"], None, "an input"),
        (["new", "s/../new"], None, "another output"),
        (["s/state.sqlite"], "s", "state folder"),
        (["soft-state/new"], "s", "state folder"),
        (["s/new"], "soft-state", "state folder"),
        (["hard-state"], "s", "state folder"),
        (["fresh/new"], "fresh", "state folder"),
    ],
)
def test_an_output_is_known_under_any_name(folder, monkeypatch, outputs, state, message):
    monkeypatch.chdir(folder)
    with pytest.raises(click.UsageError, match=message):
        check_outputs(map(Path, outputs), ["in"], state and Path(state))


@pytest.mark.parametrize(
    "line",
    [
        "cluster - -o in < in",
        "cluster - --events soft < hard",
        "cluster in >> in",
        "cluster - -o /dev/stdout < in >> in",
        "cluster in --events old >> old",
        "cluster in --state s >> s/state.sqlite",
        "state export s/state.sqlite --state s",
    ],
)
def test_no_command_writes_over_its_input_or_state(folder, line):
    before, done = contents(folder), shell(folder, line)
    assert (done.returncode, "Write to another file" in done.stderr) == (2, True), done.stderr
    assert contents(folder) == before


def test_no_command_writes_over_its_config_file(folder):
    (folder / "tagsim.toml").write_text("k = 2\n")
    done = shell(folder, "cluster in --config tagsim.toml -o tagsim.toml")
    assert (done.returncode, "Write to another file" in done.stderr) == (2, True), done.stderr
    assert (folder / "tagsim.toml").read_text() == "k = 2\n"


def test_devices_and_standard_output_may_be_named_twice():
    check_outputs([Path(os.devnull)] * 2 + [Path("-")] * 2, [os.devnull], None)


@pytest.mark.parametrize("name", ["old", "new"])
@pytest.mark.parametrize(("live", "written"), [(False, b"half"), (True, b"")])
def test_a_failure_leaves_the_output_as_it_was(folder, name, live, written):
    before = contents(folder)
    with pytest.raises(KeyboardInterrupt), open_output(folder / name, live=live) as write:
        write(written)
        raise KeyboardInterrupt
    assert contents(folder) == before


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("written", [b"", b"x"])
def test_an_output_keeps_its_mode_and_its_symbolic_link(folder, live, written):
    (folder / "in").chmod(0o640)
    with open_output(folder / "soft", live=live) as write:
        write(written)
        write(written)
    assert (folder / "soft").is_symlink()
    assert (folder / "in").read_bytes() == written * 2
    assert stat.S_IMODE((folder / "in").stat().st_mode) == 0o640


def test_a_named_pipe_and_an_open_descriptor_are_written_directly(folder):
    os.mkfifo(folder / "pipe")
    reader = os.open(folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with (folder / "old").open("ab") as opened:
        for path in (folder / "pipe", Path(f"/dev/fd/{opened.fileno()}")):
            with open_output(path) as write:
                write(b"new")
    assert (os.read(reader, 9), (folder / "old").read_text()) == (b"new", "old\nnew")
    os.close(reader)


def test_an_output_in_a_missing_folder_is_named(folder):
    with pytest.raises(TagsimError, match="missing/out"), open_output(folder / "missing/out"):
        pass


def test_dev_stdout_goes_where_the_shell_sends_it(folder):
    assert shell(folder, "cluster in -o /dev/stdout --events /dev/null >> old").returncode == 0
    first, *answers = (folder / "old").read_text().splitlines()
    assert (first, len(answers)) == ("old", 60)


def test_a_run_that_fails_after_its_first_answers_keeps_the_old_output(folder):
    write_lines(folder / "long", topical(6000))
    write_lines(folder / "unfit", [{"other": n} for n in range(6000)])
    before = contents(folder)
    assert shell(folder, "cluster long unfit --stream -o old --events new").returncode == 1
    assert contents(folder) == before


def test_the_answers_to_a_pipe_can_be_followed_and_outlast_ctrl_c(folder):
    command = [*TAGSIM, "cluster", "-", "-o", folder / "old"]
    with (
        (folder / "old").open() as followed,
        subprocess.Popen(command, stdin=subprocess.PIPE, env=environment()) as process,
    ):
        process.stdin.write("".join(json.dumps(d) + "\n" for d in topical(10)).encode())
        process.stdin.flush()
        eventually(lambda: (folder / "old").read_text().count("\n") == 10)
        process.send_signal(signal.SIGINT)
        process.wait(30)
        assert len(lines(followed.read())) == 10
    assert len(lines((folder / "old").read_text())) == 10


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_reported_with_the_output_that_it_stopped():
    full = pytest.raises(TagsimError, match="Cannot write /dev/full: No space")
    with full, open_output(Path("/dev/full")) as write:
        write(b"row\n")


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("name", ["missing/out", "old/out"])
def test_an_output_that_cannot_be_made_is_named(folder, name, live):
    refused = pytest.raises(TagsimError, match=f"Cannot write .*{name}: ")
    with refused, open_output(folder / name, live=live):
        pass
