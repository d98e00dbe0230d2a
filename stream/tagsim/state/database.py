"""A state folder's SQLite database, with the checks that SQLite does not make itself.

SQLite takes a damaged or missing log for the end of the log, and drops the later commits without
an error. So each commit is counted twice: in the database, and in a small file beside it.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from tagsim.errors import TagsimError
from tagsim.state.format import damaged

DATABASE, COUNTER = "state.sqlite", "commits"
TABLES = [
    "CREATE TABLE head (id INTEGER PRIMARY KEY CHECK (id = 0), data BLOB NOT NULL)",
    "CREATE TABLE journal (position INTEGER PRIMARY KEY, data BLOB NOT NULL)",
]
# Made by the first commit, because a folder from tagsim 0.1.0 has none.
TALLY = "CREATE TABLE tally (id INTEGER PRIMARY KEY, commits, first, last, head_bytes)"
CONTENTS = """
    (SELECT min(position) FROM journal),
    (SELECT max(position) FROM journal),
    (SELECT length(data) FROM head)
"""
DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


@contextmanager
def open_database(folder: Path, *, alone: bool) -> Iterator["Database"]:
    """`alone` promises that no other process writes. Raises `UnusableState` on damage."""
    path = folder / DATABASE
    try:
        with closing(Database(path, alone)) as database:
            database.check()
            yield database
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "SQLITE_ERROR").startswith(DAMAGE):
            raise damaged(f"{path}: {error}") from error
        raise TagsimError(f"Cannot use {path}: {error}.") from error


def create_database(folder: Path) -> None:
    """The database appears whole or not at all, so one without tables is known to be damaged."""
    path = folder / DATABASE
    if any(any(folder.glob(trace)) for trace in ("*.blob", COUNTER, f"{DATABASE}-wal")):
        raise damaged(f"{path} is missing")
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as database:
        settings = ["PRAGMA auto_vacuum = FULL", "PRAGMA journal_mode = WAL"]
        database.executescript(";".join([*settings, *TABLES]))
    draft.rename(path)
    sync(folder)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Database:
    """Reads and durable commits. Every call blocks on the disk.

    It is read-only until the first commit, because closing a writable connection folds the log
    into the database, and a state that is refused has to stay as it was.
    """

    def __init__(self, path: Path, alone: bool) -> None:
        self._path, self._counter = path, path.with_name(COUNTER)
        # Read before the database, so that a running writer can only put the database ahead.
        self._answered = self._read_counter()
        with path.open("rb") as file:
            # Bytes 18 and 19 say that there is a log. SQLite deletes that of an empty database.
            if file.read(20)[18:] != b"\2\2":
                raise damaged(f"{path} does not start as a database does")
        self._connection = self._connect_to_read(alone)
        self._commits, self._writable = 0, False

    def check(self) -> None:
        """Raise unless every commit is there. Reads see this moment until the first commit."""
        self.read("BEGIN")
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        try:
            (verdict,) = self.read("PRAGMA quick_check(1)").fetchone()
        except UnicodeDecodeError:  # SQLite's own message quotes the damaged bytes.
            verdict = "its tables cannot be read"
        if verdict != "ok":
            raise damaged(f"{self._path}: {verdict.splitlines()[-1]}")
        tables = [sql for (sql,) in self.read("SELECT sql FROM sqlite_master ORDER BY name")]
        if tables not in (TABLES, [*TABLES, TALLY]):
            raise damaged(f"{self._path} does not have tagsim's tables")
        if TALLY in tables:
            query = f"SELECT commits FROM tally WHERE (first, last, head_bytes) IS ({CONTENTS})"
            match self.read(query).fetchall():
                case [(int(commits),)]:
                    self._commits = commits
                case _:
                    raise damaged(f"{self._path} has lost its head or a part of its journal")
        if self._commits < self._answered:
            raise damaged(
                f"{self._path} and its log hold only {self._commits:,} of {self._answered:,} "
                f"commits (to go on without the rest, delete {self._counter})"
            )

    def read(self, query: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(query, values)

    def commit(self, statements: Sequence[tuple[str, Sequence[object]]]) -> None:
        """Run the statements as one transaction. On return, its loss would be noticed."""
        if not self._writable:
            self._start_writing()
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(TALLY.replace("TABLE", "TABLE IF NOT EXISTS"))
            for statement in statements:
                connection.execute(*statement)
            connection.execute(f"REPLACE INTO tally SELECT 0, ?, {CONTENTS}", [self._commits + 1])
        self._commits += 1
        with self._counter.open("r+b", buffering=0) as counter:
            counter.write(self._commits.to_bytes(8))
            os.fsync(counter.fileno())

    def empty_log(self) -> None:
        """So that deleted rows leave the disk. A reader can put that off until the next call."""
        self._connection.execute("PRAGMA busy_timeout = 0")
        self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._connection.execute("PRAGMA busy_timeout = 5000")

    def close(self) -> None:
        self._connection.close()

    def _connect(self, mode: str) -> sqlite3.Connection:
        uri = f"{self._path.absolute().as_uri()}?{mode}"
        return sqlite3.connect(uri, uri=True, check_same_thread=False)

    def _connect_to_read(self, alone: bool) -> sqlite3.Connection:
        """It writes nothing, where SQLite by itself would create a log and change its index."""
        log, index = (self._path.with_name(f"{DATABASE}-{end}") for end in ("wal", "shm"))
        changed = self._path.stat().st_mtime_ns
        if not log.exists():
            if alone:
                return self._connect("immutable=1")
            # A writer may start at any moment, so read a copy that was made while there was none.
            data = bytearray(self._path.read_bytes())
            if not log.exists() and changed == self._path.stat().st_mtime_ns:
                data[18:20] = b"\1\1"  # A database in memory can have no log.
                copy = sqlite3.connect(":memory:", check_same_thread=False)
                copy.deserialize(data)
                return copy
        return self._connect("mode=ro" + "&readonly_shm=1" * (not alone and index.exists()))

    def _start_writing(self) -> None:
        self._connection.close()
        self._connection = self._connect("mode=rw")
        self._connection.execute("PRAGMA synchronous = FULL")
        self._connection.execute("PRAGMA secure_delete = ON")
        self._counter.touch()
        sync(self._path.parent)
        self._writable = True

    def _read_counter(self) -> int:
        return int.from_bytes(self._counter.read_bytes()[:8]) if self._counter.exists() else 0
