"""Output files that overwrite no input or state, and that a failed run leaves as they were."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal, TypeAlias
from uuid import uuid4

import click

from tagsim.errors import TagsimError

Write: TypeAlias = Callable[[bytes | memoryview], None]

STDIN, STDOUT, STDERR = 0, 1, 2


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[str], state: Path | None
) -> None:
    """Raise a usage error if an output is an input, another output, or in the state folder."""
    context = click.get_current_context(silent=True)
    if context and (config := context.meta.get("tagsim.config")):
        inputs = [*inputs, config]
    taken = {_identity(STDIN if name == "-" else Path(name)): "an input" for name in inputs}
    if state:
        taken |= dict.fromkeys(map(_identity, state.glob("*")), "in the state folder")
    for path in filter(None, outputs):
        is_stdout = str(path) == "-"
        identity = _identity(STDOUT if is_stdout else path)
        clash = identity and taken.get(identity)
        if state and not is_stdout and _identity(state) in map(_identity, _real(path).parents):
            clash = "in the state folder"
        # Standard output may be named twice, because both then write through one descriptor.
        if clash and not (is_stdout and clash == "standard output"):
            name = "Standard output" if is_stdout else f"The output {path}"
            raise click.UsageError(f"{name} is {clash}. Write to another file.")
        taken[identity] = "standard output" if is_stdout else "another output"


def is_terminal(output: Path) -> bool:
    return str(output) == "-" and sys.stdout.isatty()


def can_be_read_again(inputs: Iterable[str]) -> bool:
    """Whether all are files, and none a pipe or a terminal."""
    return all(Path("/dev/stdin" if name == "-" else name).is_file() for name in inputs)


@contextmanager
def open_output(path: Path | None, *, live: bool = False) -> Iterator[Write]:
    """A function that writes and flushes. `-` is standard output, and None discards.

    A file is replaced only when the block ends without an error. A `live` file is written in
    place from the first write on, so that it can be followed and outlasts a later failure.
    """
    path = path or Path(os.devnull)
    opened: AbstractContextManager[BinaryIO]
    if str(path) == "-":
        opened = nullcontext(sys.stdout.buffer)
    elif _is_stream(path):
        opened = _opened(path, "ab", path)
    elif live:
        with _in_place(_real(path)) as write:
            yield write
        return
    else:
        opened = _replacing(_real(path))
    with opened as file:
        yield partial(_write, path, file)


@contextmanager
def _in_place(path: Path) -> Iterator[Write]:
    existed, started = path.exists(), False

    def write(data: bytes | memoryview) -> None:
        nonlocal started
        if data and not started:
            started = True
            file.truncate(0)
        _write(path, file, data)

    with _opened(path, "ab", path) as file:
        try:
            yield write
        except BaseException:
            if not (existed or started):
                path.unlink(missing_ok=True)
            raise
        if not started:
            file.truncate(0)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".tagsim-{uuid4().hex}.draft")
    try:
        with _opened(draft, "xb", path) as file:
            # The file may be new, and only root may give a file away.
            with suppress(FileNotFoundError, PermissionError):
                old = path.stat()
                draft.chmod(stat.S_IMODE(old.st_mode))
                os.chown(draft, old.st_uid, old.st_gid)
            yield file
            with _writing(path):
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):  # It may have been moved, or never made.
            draft.unlink()


@contextmanager
def _opened(path: Path, mode: Literal["ab", "xb"], output: Path) -> Iterator[BinaryIO]:
    with _writing(output):
        file = path.open(mode)
    try:
        yield file
    finally:
        with _writing(output):  # Closing tries a failed write again.
            file.close()


def _write(output: Path, file: BinaryIO, data: bytes | memoryview) -> None:
    with _writing(output):
        file.write(data)
        file.flush()


@contextmanager
def _writing(output: Path) -> Iterator[None]:
    """Names the output in an error, since a run can have several."""
    try:
        yield
    except BrokenPipeError:
        raise  # The command ends quietly.
    except OSError as error:
        name = "to standard output" if str(output) == "-" else output
        raise TagsimError(f"Cannot write {name}: {error.strerror}.") from error


def _is_stream(path: Path) -> bool:
    """A device, a pipe, or a file that the shell has opened for this process."""
    return (
        (path.exists() and not path.is_file())
        or _real(path.parent) == _real(Path("/dev/fd"))
        or _identity(path) in (_identity(STDOUT), _identity(STDERR))
    )


def _identity(file: Path | int) -> tuple[int, int] | Path | None:
    """Equal for all names of one file or folder. None for a device or pipe, which holds no data."""
    try:
        found = os.stat(file)  # noqa: PTH116 - it may be a descriptor
    except OSError:
        return _real(file) if isinstance(file, Path) else None
    holds_data = stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)
    return (found.st_dev, found.st_ino) if holds_data else None


def _real(path: Path) -> Path:
    # Before Python 3.13, `Path.resolve` raises RuntimeError on a loop of links.
    return Path(os.path.realpath(path))
