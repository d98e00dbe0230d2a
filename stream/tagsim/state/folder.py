"""State in a folder: the journal and the head in SQLite, and each blob in a file."""

import asyncio
import fcntl
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tagsim.errors import TagsimError
from tagsim.state.database import DATABASE, Database, create_database, open_database, sync
from tagsim.state.format import damaged, decode, encode
from tagsim.state.schema import Blob, BlobKind, Cursor, Entry, Head
from tagsim.state.store import Commit


class FolderInUse(TagsimError):
    """Another process may write to it."""


@contextmanager
def open_folder(folder: Path, *, write: bool) -> Iterator["FolderStore"]:
    """One process may write to a folder. Others may read it, and see it as of one moment."""
    path = folder / DATABASE
    with ExitStack() as stack:
        if write:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _lock(stack.enter_context((folder / "lock").open("a")).fileno(), folder)
            if not path.exists():
                create_database(folder)
        elif not path.exists():
            raise TagsimError(f"{folder} holds no state. Make one with `tagsim cluster --state`.")
        yield FolderStore(folder, stack.enter_context(open_database(folder, alone=write)))


def _lock(descriptor: int, folder: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise FolderInUse(
            f"{folder} is in use by another tagsim process. Stop it, or choose another --state."
        ) from None


class FolderStore:
    """A `Store` for a single worker. It keeps no assignments or updates.

    Writes run in a thread, and reads block. Calls raise `UnusableState` if the folder is damaged.
    """

    behind = False

    def __init__(self, folder: Path, database: Database) -> None:
        self._folder, self._database = folder, database

    async def head(self) -> Head | None:
        row = self._database.read("SELECT CAST(data AS BLOB) FROM head").fetchone()
        return decode(row[0], Head) if row else None

    async def put(self, kind: BlobKind, data: memoryview, time: float) -> Blob:
        # Names are counted, because the clock can be set back.
        taken = [int(path.stem.split("-")[1]) for path in self._folder.glob(f"{kind}-*.blob")]
        blob = Blob(kind, f"{max(taken, default=0) + 1:012}", time)
        self._path(blob).touch(exist_ok=False)

        def write() -> None:
            self._path(blob).write_bytes(data)
            sync(self._path(blob))
            sync(self._folder)

        await asyncio.to_thread(write)
        return blob

    async def get(self, blob: Blob) -> bytes:
        try:
            return self._path(blob).read_bytes()
        except FileNotFoundError:
            raise damaged(f"{self._path(blob)} is missing") from None

    async def entries(self, cursor: Cursor, *, wait: bool) -> AsyncIterator[tuple[Entry, Cursor]]:
        query = "SELECT position, CAST(data AS BLOB) FROM journal WHERE position >= ? ORDER BY 1"
        rows = self._database.read(query, cursor.position)
        for expected, (position, data) in enumerate(rows, cursor.position):
            if position != expected:
                raise damaged(f"entry {expected} of the journal is missing")
            yield decode(data, Entry), Cursor(position + 1)

    async def commit(self, commit: Commit, cursor: Cursor) -> Cursor:
        statements: list[tuple[str, list[object]]] = []
        if commit.entry:
            row: list[object] = [cursor.position, encode(commit.entry)]
            statements.append(("INSERT INTO journal VALUES (?, ?)", row))
        if commit.head:
            statements.append(("REPLACE INTO head VALUES (0, ?)", [encode(commit.head)]))
        if statements:
            await asyncio.to_thread(self._database.commit, statements)
        return Cursor(cursor.position + 1) if commit.entry else cursor

    async def drop_blobs(self, before: Blob) -> None:
        for path in self._folder.glob(f"{before.kind}-*.blob"):
            if path < self._path(before):
                await asyncio.to_thread(path.unlink)

    async def drop_entries(self, before: Cursor) -> None:
        delete = "DELETE FROM journal WHERE position < ?", [before.position]
        await asyncio.to_thread(self._database.commit, [delete])
        await asyncio.to_thread(self._database.empty_log)

    def _path(self, blob: Blob) -> Path:
        return self._folder / f"{blob.kind}-{blob.name}.blob"
