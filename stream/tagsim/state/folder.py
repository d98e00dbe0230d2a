"""State in a folder: the journal and the head in SQLite, and each blob in a file."""

import asyncio
import fcntl
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tagsim.errors import TagsimError
from tagsim.state.format import damaged, decode, encode
from tagsim.state.schema import Blob, Cursor, Entry, Head, Shelf
from tagsim.state.store import Commit

DATABASE = "state.sqlite"
SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE head (id INTEGER PRIMARY KEY CHECK (id = 0), data BLOB NOT NULL);
    CREATE TABLE journal (position INTEGER PRIMARY KEY, data BLOB NOT NULL);
    COMMIT;
"""


@contextmanager
def open_folder(folder: Path, *, write: bool) -> Iterator["FolderStore"]:
    """One process may write to a folder. Others may read it, and see it as of one moment."""
    path = folder / DATABASE
    with ExitStack() as stack:
        if write:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _lock(stack.enter_context((folder / "lock").open("a")).fileno(), folder)
            if not path.exists():
                _create(path)
        elif not path.exists():
            raise TagsimError(f"{folder} holds no state. Make one with `tagsim cluster --state`.")
        try:
            database = stack.enter_context(closing(sqlite3.connect(path, check_same_thread=False)))
            database.execute("PRAGMA synchronous = FULL" if write else "BEGIN")
            yield FolderStore(folder, database)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"):
                raise damaged(f"{path}: {error}") from error
            raise TagsimError(f"Cannot use {path}: {error}.") from error


def _lock(descriptor: int, folder: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise TagsimError(
            f"{folder} is in use by another tagsim process. Stop it, or choose another --state."
        ) from None


def _create(path: Path) -> None:
    """The database appears whole or not at all, so one without tables is known to be damaged."""
    if any(path.parent.glob("*.blob")):
        raise damaged(f"{path} is missing")
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as database:
        database.executescript(SCHEMA)
    draft.rename(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class FolderStore:
    """A `Store` for a single worker. What it emits goes back in HTTP answers, not in here."""

    behind = False

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._folder, self._database = folder, database

    async def head(self) -> Head | None:
        row = self._database.execute("SELECT data FROM head").fetchone()
        return decode(row[0], Head) if row else None

    async def put(self, shelf: Shelf, data: memoryview) -> Blob:
        # Names rise without help from the clock, which can be set back.
        taken = [int(path.stem.split("-")[1]) for path in self._folder.glob(f"{shelf}-*.blob")]
        blob = Blob(shelf, f"{max(taken, default=0) + 1:012}", time.time())
        self._path(blob).touch(exist_ok=False)

        def write() -> None:
            self._path(blob).write_bytes(data)
            _sync(self._path(blob))
            _sync(self._folder)

        await asyncio.to_thread(write)
        return blob

    async def get(self, blob: Blob) -> bytes:
        try:
            return self._path(blob).read_bytes()
        except FileNotFoundError:
            raise damaged(f"{self._path(blob)} is missing") from None

    async def entries(self, cursor: Cursor, *, wait: bool) -> AsyncIterator[tuple[Entry, Cursor]]:
        query = "SELECT position, data FROM journal WHERE position >= ? ORDER BY position"
        rows = self._database.execute(query, [cursor.position])
        for expected, (position, data) in enumerate(rows, cursor.position):
            if position != expected:
                raise damaged(f"entry {expected} of the journal is missing")
            yield decode(data, Entry), Cursor(position + 1)

    async def commit(self, commit: Commit, cursor: Cursor) -> Cursor:
        def write() -> None:
            with self._database as database:
                if commit.entry:
                    row = cursor.position, encode(commit.entry)
                    database.execute("INSERT INTO journal VALUES (?, ?)", row)
                if commit.head:
                    database.execute("REPLACE INTO head VALUES (0, ?)", [encode(commit.head)])

        await asyncio.to_thread(write)
        return Cursor(cursor.position + 1) if commit.entry else cursor

    async def drop_blobs(self, before: Blob) -> None:
        for path in self._folder.glob(f"{before.shelf}-*.blob"):
            if path < self._path(before):
                await asyncio.to_thread(path.unlink)

    async def drop_entries(self, before: Cursor) -> None:
        def delete() -> None:
            with self._database as database:
                database.execute("DELETE FROM journal WHERE position < ?", [before.position])

        await asyncio.to_thread(delete)

    def _path(self, blob: Blob) -> Path:
        return self._folder / f"{blob.shelf}-{blob.name}.blob"
