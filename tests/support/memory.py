"""A store in memory, and a wrapper that makes any store fail as a plan says."""

import asyncio
import json
from collections import Counter, defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import count

from tagsim.outputs import json_lines
from tagsim.state.format import decode, encode
from tagsim.state.schema import Blob, Cursor, Entry, Head
from tagsim.state.store import Trimmed


@dataclass
class Memory:
    """What the workers of one service share."""

    head: bytes | None = None
    blobs: dict = field(default_factory=dict)
    journal: dict = field(default_factory=dict)
    journal_end: int = 0
    offsets: dict = field(default_factory=dict)
    emitted: dict = field(default_factory=lambda: defaultdict(list))
    names: count = field(default_factory=count)

    def read(self, role):
        return self.emitted[role]


class MemoryStore:
    """One worker's `SharedStore`. Values are encoded, so nothing is shared by reference."""

    behind = False

    def __init__(self, memory):
        self._memory, self._head = memory, None

    async def head(self):
        self._head = self._memory.head
        return self._head and decode(self._head, Head)

    async def newer_head(self):
        return None if self._head is self._memory.head else await self.head()

    async def journal_start(self):
        return Cursor(min(self._memory.journal, default=self._memory.journal_end))

    def second_reader(self):
        return nullcontext(MemoryStore(self._memory))

    async def put(self, kind, data, time):
        blob = Blob(kind, f"{next(self._memory.names):09}", time)
        self._memory.blobs[blob] = bytes(data)
        return blob

    async def get(self, blob):
        if blob not in self._memory.blobs:
            raise Trimmed(f"a {blob.kind} is missing")
        return self._memory.blobs[blob]

    async def entries(self, cursor, *, wait):
        for position in range(cursor.position, self._memory.journal_end):
            if position not in self._memory.journal:
                raise Trimmed(f"entry {position} is missing")
            ahead = dict(cursor.ahead)
            counted, cursor = ahead.pop(str(position), None), Cursor(position + 1, ahead)
            yield None if counted else decode(self._memory.journal[position], Entry), cursor

    async def commit(self, commit, cursor):
        await asyncio.sleep(0)
        memory, position = self._memory, self._memory.journal_end
        memory.offsets |= commit.offsets
        memory.emitted["rejected"] += commit.rejected
        for role, lines in {
            "assignments": commit.assigned.lines().data if commit.assigned else b"",
            "revisions": commit.revised.lines().data if commit.revised else b"",
            "clusters": json_lines(commit.updates),
            "stories": json_lines(commit.story_updates),
        }.items():
            memory.emitted[role] += map(json.loads, lines.splitlines())
        if commit.head:
            memory.head = bytes(encode(commit.head))
        if not commit.entry:
            return cursor
        memory.journal[position], memory.journal_end = bytes(encode(commit.entry)), position + 1
        if cursor.position == position:
            return Cursor(position + 1)
        return Cursor(cursor.position, cursor.ahead | {str(position): position + 1})

    async def drop_blobs(self, before):
        for blob in list(self._memory.blobs):
            if blob.kind == before.kind and blob.name < before.name:
                del self._memory.blobs[blob]

    async def drop_entries(self, before):
        for position in range(before.position):
            self._memory.journal.pop(position, None)


class Planted(Exception):
    """A store's failure that a test has planned."""


@dataclass(frozen=True)
class Fault:
    """The `nth` use of `call` raises, `before` or after its effect.

    If the worker `dies`, no later call has an effect, and the test drops the worker's memory.
    """

    call: str
    nth: int
    before: bool
    dies: bool


class FaultyStore:
    def __init__(self, store, fault):
        self._store, self._fault, self._uses, self._dead = store, fault, Counter(), False

    def __getattr__(self, name):
        method = getattr(self._store, name)
        if not asyncio.iscoroutinefunction(method):
            return method

        async def call(*arguments):
            self._uses[name] += 1
            due = (name, self._uses[name]) == (self._fault.call, self._fault.nth)
            if not self._dead and not (due and self._fault.before):
                result = await method(*arguments)
            if due or self._dead:
                self._dead = self._fault.dies
                raise Planted(self._fault)
            return result

        return call
