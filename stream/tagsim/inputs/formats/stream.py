"""A file or a pipe as chunks of UTF-8, and those as lines."""

import codecs
import io
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from select import select
from typing import Any, TypeAlias

from tagsim.errors import TagsimError
from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.formats.pieces import Block
from tagsim.inputs.limits import MAX_RECORD_BYTES, TOO_LARGE
from tagsim.inputs.options import InputOptions

Progress: TypeAlias = Callable[[int], None]

_CHUNK_BYTES = 2**19
_HEAD_BYTES = 2**16
_PAUSE_SECONDS = 0.5
_TRICKLE_SECONDS = 2
_DECOMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh91AY&SY": "bz2", b"\xfd7zXZ": "lzma"}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
BINARY_FORMATS = {b"PAR1": "parquet", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}


class Stream:
    """Its `chunks` can be read once, and start with `head`. An empty chunk is a pause."""

    def __init__(
        self, name: str, path: Path | None, chunks: Iterator[bytes], progress: Progress
    ) -> None:
        self.name = name
        self._progress = progress
        self._share = 0.0
        self.path = path
        """Set only where the bytes on the disk are those of the chunks."""
        suffixes = [s for s in Path(name.lower()).suffixes if s not in (".gz", ".bz2", ".xz")]
        self.suffix = suffixes[-1] if suffixes else ""
        head, paused, self.head_is_all = b"", False, False
        for chunk in chunks:
            head += chunk
            paused = not chunk and b"\n" in head.lstrip()
            enough = len(head) >= _HEAD_BYTES and head.count(b"\n") >= 2
            if paused or enough or len(head) > 2 * MAX_RECORD_BYTES:
                break
        else:
            self.head_is_all = True
        self._head_bytes = len(head)
        self.head = head.removeprefix(codecs.BOM_UTF8)
        self.chunks = chain(filter(None, [self.head]), [b""] * paused, chunks)

    @property
    def head_lines(self) -> bytes:
        """The head without its unfinished last line."""
        end = max(self.head.rfind(b"\n"), self.head.rfind(b"\r")) + 1
        return self.head if self.head_is_all else self.head[:end]

    def advance(self, share: float) -> None:
        """Report a further share of the file as read, for a reader that opens `path` itself."""
        if self.path:
            rest = max(self.path.stat().st_size - self._head_bytes, 0)
            before, self._share = self._share, self._share + share
            self._progress(round(self._share * rest) - round(before * rest))

    def text_lines(self) -> Iterator[list[str | None]]:
        """Blocks of lines with their ends. A giant line is None."""
        first = 1
        for lines in whole_lines(self.chunks, partial(bytes.splitlines, keepends=True)):
            yield self.decoded(lines, first)
            first += len(lines)

    def decoded(self, lines: list[bytes], first: int) -> list[str | None]:
        try:
            return [line.decode() if len(line) <= MAX_RECORD_BYTES else None for line in lines]
        except UnicodeDecodeError as error:
            raise TagsimError(
                f"{self.name}:{first + lines.index(error.object)} is not UTF-8. Name the file's "
                "encoding, such as --encoding cp1252 for Excel's plain CSV in Western countries."
            ) from error

    def text(self, limit: int) -> str:
        """All of it, with `\\n` for every line end."""
        lines = self.decoded(bytes(self.whole(limit, "split it")).splitlines(), 1)
        if None in lines:
            raise TagsimError(f"{self.name}:{lines.index(None) + 1}: {TOO_LARGE}.")
        return "\n".join(line or "" for line in lines)

    def whole(self, limit: int, advice: str) -> bytearray:
        content = bytearray()
        for chunk in self.chunks:
            content += chunk
            if len(content) > limit:
                raise TagsimError(f"{self.name} is larger than {limit // 2**20} MiB: {advice}.")
        return content


@contextmanager
def open_stream(path: str, name: str, inputs: InputOptions, progress: Progress) -> Iterator[Stream]:
    with ExitStack() as stack:
        try:
            file: Any = sys.stdin.buffer if path == "-" else Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise TagsimError(f"{name} cannot be read: {error.strerror}.") from error
        if path != "-":
            stack.enter_context(file)
        chunks = _chunks(file, progress)
        first = next(filter(None, chunks), b"")
        chunks = chain([first] if first else [], chunks)
        module = next((m for magic, m in _DECOMPRESSORS.items() if first.startswith(magic)), None)
        if module:
            chunks = _decompressed(chunks, module, name)
            first = next(chunks, b"")
            chunks = chain([first] if first else [], chunks)
        marked = next((e for mark, e in _BYTE_ORDER_MARKS.items() if first.startswith(mark)), None)
        if (marked or not inputs.is_utf8) and not first.startswith(tuple(BINARY_FORMATS)):
            chunks = _in_utf8(chunks, marked or inputs.encoding, name)
        on_disk = path != "-" and file.seekable() and not module
        yield Stream(name, Path(path) if on_disk else None, chunks, progress)


def _chunks(file: Any, progress: Progress) -> Iterator[bytes]:
    """A pipe pauses when it falls silent, and when it trickles too slowly to fill a batch."""
    live = not file.seekable()
    waited, lines = 0.0, 0
    while True:
        if live:
            start = time.monotonic()
            ready, _, _ = select([file], [], [], _PAUSE_SECONDS)
            waited += time.monotonic() - start
            if not ready or waited > _TRICKLE_SECONDS:
                yield b""
                waited, lines = 0, 0
        if not (chunk := file.read1(_CHUNK_BYTES)):
            return
        progress(len(chunk))
        if live and (lines := lines + chunk.count(b"\n")) >= BATCH_SIZE:
            waited, lines = 0, 0
        yield chunk


class _ChunkFile(io.RawIOBase):
    """Chunks as a file, for the libraries that read one."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._current = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (count := self._current.readinto(buffer)):
            self._current = io.BytesIO(next(self._chunks, b""))
            count = self._current.readinto(buffer)
        return count


def _decompressed(chunks: Iterator[bytes], module: str, name: str) -> Iterator[bytes]:
    library = import_module(module)
    faults = (OSError, EOFError, zlib.error, getattr(library, "LZMAError", OSError))
    try:
        with library.open(io.BufferedReader(_ChunkFile(chunks))) as file:
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
    except faults as error:
        raise TagsimError(f"{name} is damaged: {error}.") from error


def _in_utf8(chunks: Iterator[bytes], encoding: str, name: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for chunk in chunks:
            if (text := decoder.decode(chunk)) or not chunk:
                yield text.encode()
        if text := decoder.decode(b"", final=True):
            yield text.encode()
    except UnicodeError as error:
        raise TagsimError(f"{name} is not {encoding} text: check --encoding.") from error


def whole_lines(chunks: Iterable[bytes], split: Callable[[bytes], Block]) -> Iterator[Block]:
    """Blocks of lines with their ends. A giant line is cut to just over the limit of a record."""
    unfinished = bytearray()
    for chunk in chunks:
        lines: Any = split(chunk)
        if not chunk:
            yield lines[:0]
            continue
        if whole := len(lines) - (not chunk.endswith(b"\n")):
            yield split(bytes(unfinished) + lines[0]) + lines[1:whole]
            unfinished.clear()
        if whole < len(lines) and len(unfinished) <= MAX_RECORD_BYTES:
            unfinished += lines[-1]
    if unfinished:
        yield split(bytes(unfinished))
