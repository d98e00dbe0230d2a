"""Tags by number, whatever their spelling."""

from collections.abc import Callable, Collection, Iterable
from itertools import chain, compress, count, islice, repeat
from math import inf
from sys import getsizeof
from threading import Lock

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints, looked_up, padded
from tagsim_core.kernels.string_table import StringTable
from tagsim_core.spelling import tag_key
from tagsim_core.texts import Texts

# Below this many spellings at once, numpy's overhead outweighs the cache.
CACHE_FROM = 100
# Looking up this share of all spellings touches most of their table anyway.
WARM_FROM = 0.05
# Spellings without end must not fill the memory, so past this many the cache is emptied.
MET_PER_TAG, MIN_MET, MAX_MET_BYTES = 2, 50_000, 2**24
# In one batch.
MAX_NEW_TAGS, MAX_NEW_BYTES = 100_000, 2**25
# Eviction frees a quarter of the vocabulary, so that it is rare.
KEPT_ON_EVICTION = 0.75
# Long tags fill the vocabulary sooner: it holds this many bytes for each tag of its cap.
BYTES_PER_TAG = 300


def blanked(spellings: list[str], held: Flags) -> list[str]:
    """With an empty string for each tag that is not held, so that the others keep their numbers."""
    return [tag if kept else "" for tag, kept in zip(spellings, held.tolist(), strict=True)]


class Vocabulary:
    """Numbers tags from 0 in the order they come, and keeps the first spelling of each."""

    def __init__(self, spellings: Iterable[str] = ()) -> None:
        self.spellings = list(spellings)
        self._ids = dict(zip(map(tag_key, self.spellings), count()))
        self._ids.pop("", None)
        self.size = sum(map(getsizeof, chain(self.spellings, self._ids)))
        """The bytes of all spellings and keys."""
        self._most_tags = self._most_bytes = inf
        self._met = StringTable()
        self._met_ids: Ints = np.zeros(0, np.int32)
        """A cache of the spellings that were looked up, and their tags."""
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self.spellings)

    def find(self, spellings: Collection[str]) -> Ints:
        """Each spelling's number, or -1."""
        return self._numbered(spellings, self._found)

    def add(self, spellings: Collection[str]) -> Ints:
        """Like `find`, but new tags get numbers. Blank tags stay at -1.

        So do new tags past `MAX_NEW_TAGS` or `MAX_NEW_BYTES`, as if they were evicted at once.
        """
        self._most_tags, self._most_bytes = len(self) + MAX_NEW_TAGS, self.size + MAX_NEW_BYTES
        return self._numbered(spellings, self._entered)

    def containing(self, text: str) -> Ints:
        """The tags that hold this text, in any spelling. It may run in any thread."""
        part = tag_key(text)
        return np.array([tag for key, tag in self._ids.copy().items() if part in key], np.int32)

    def flags(self, spellings: Collection[str]) -> Flags:
        """By tag: whether it is among these."""
        flags = np.zeros(len(self) + 1, bool)
        flags[self.find(spellings)] = True
        return flags[:-1]

    def sizes(self) -> Ints:
        """The bytes of each tag's spelling and key."""
        sizes = np.fromiter(map(getsizeof, self.spellings), int, len(self))
        sizes[list(self._ids.values())] += np.fromiter(map(getsizeof, self._ids), int)
        return sizes

    def find_last_added(self, other: "Vocabulary", tags: int) -> Ints:
        """Like `find` for the tags that were last added to `other`, whose keys are at hand."""
        keys = islice(reversed(other._ids), tags)
        return np.fromiter(map(self._ids.get, keys, repeat(-1)), np.int32, tags)[::-1]

    def exceeds(self, cap: int) -> bool:
        return max(len(self), self.size / BYTES_PER_TAG) > cap

    def best(self, counts: Floats, held: Flags, cap: int) -> tuple[Ints, Ints]:
        """The held tags that count most, and among equals the newest, and ids for `keeping`."""
        room = KEPT_ON_EVICTION * cap
        best = np.argsort(counts, kind="stable")[::-1][: int(room)]
        if self.size > room * BYTES_PER_TAG:
            best = best[np.cumsum(self.sizes()[best]) <= room * BYTES_PER_TAG]
        kept = np.sort(best[held[best]])
        new_ids = np.full(len(counts), -1, np.int32)
        new_ids[kept] = np.arange(len(kept))
        return kept, new_ids

    def keeping(self, new_ids: Ints) -> "Vocabulary":
        """A vocabulary where tag `t` is `new_ids[t]`. Those ascend, and -1 leaves a tag out."""
        kept, stays = Vocabulary(), (new_ids >= 0).tolist()
        kept.spellings = list(compress(self.spellings, stays))
        numbers = new_ids.tolist()
        kept._ids = {key: numbers[tag] for key, tag in self._ids.items() if stays[tag]}
        kept.size = sum(map(getsizeof, chain(kept.spellings, kept._ids)))
        with self._lock:
            # The cache is handed on, because filling it again would cost more than all the rest.
            kept._met, kept._met_ids = self._met, looked_up(new_ids, self._met_ids)
            self._forget_met()
        return kept

    def _forget_met(self) -> None:
        self._met, self._met_ids = StringTable(), self._met_ids[:0]

    def _entered(self, spelling: str) -> int:
        if not (key := tag_key(spelling)):
            return -1
        if len(self.spellings) >= self._most_tags or self.size > self._most_bytes:
            return self._ids.get(key, -1)
        number = self._ids.setdefault(key, len(self.spellings))
        if number == len(self.spellings):
            self.spellings.append(spelling.strip())
            self.size += getsizeof(spelling) + getsizeof(key)
        return number

    def _found(self, spelling: str) -> int:
        return self._ids.get(tag_key(spelling), -1)

    def _numbered(self, spellings: Collection[str], number: Callable[[str], int]) -> Ints:
        """`number` is asked only about spellings that it has not placed before."""
        if len(spellings) < CACHE_FROM:
            return np.fromiter(map(number, spellings), np.int32, len(spellings))
        texts = Texts.of(spellings)
        with self._lock:
            if len(self._met) > MET_PER_TAG * len(self) + MIN_MET or self._met.size > MAX_MET_BYTES:
                self._forget_met()
            if len(texts) > WARM_FROM * len(self._met):
                self._met.warm()
            met = self._met.number(texts)
            self._met_ids = padded(self._met_ids, len(self._met), -1)
            ids = self._met_ids[met]
            missed = np.flatnonzero(ids < 0)
            self._met_ids[met[missed]] = ids[missed] = list(map(number, texts.take(missed)))
        return ids
