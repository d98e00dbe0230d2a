"""Tags by number, whatever their spelling."""

import re
from collections.abc import Iterable, Sequence
from itertools import count, repeat
from unicodedata import normalize

import numpy as np

from tagsim_core.arrays import Ints

# Below this many spellings at once, numpy's overhead outweighs the shortcut.
SHORTCUT_FROM = 200

_LEADING = re.compile(r"\A[\s#]+")


def tag_key(spelling: str) -> str:
    """What spellings of one tag have in common. It is empty for a blank tag.

    >>> tag_key(" #Fußball") == tag_key("FUSSBALL"), tag_key("C#")
    (True, 'c#')
    """
    # Folding can undo the normal form, and a key must be its own key.
    key = normalize("NFKC", normalize("NFKC", spelling).casefold()).strip()
    return _LEADING.sub("", key) if key.startswith("#") else key


class Vocabulary:
    """Numbers tags from 0 in the order they come, and keeps the first spelling of each."""

    def __init__(self, spellings: Iterable[str] = ()) -> None:
        self.spellings = list(spellings)
        self._ids = dict(zip(map(tag_key, self.spellings), count()))
        self._shortcut = _Shortcut()

    def __len__(self) -> int:
        return len(self.spellings)

    def find(self, spellings: Sequence[str]) -> Ints:
        """Each spelling's number, or -1."""
        if len(spellings) < SHORTCUT_FROM:
            return self._by_key(spellings)
        ids = self._shortcut.find(spellings, self.spellings)
        missed = np.flatnonzero(ids < 0).tolist()
        ids[missed] = self._by_key(list(map(spellings.__getitem__, missed)))
        return ids

    def add(self, spellings: Sequence[str]) -> Ints:
        """Like `find`, but new tags get numbers. Blank tags stay at -1."""
        ids = self.find(spellings)
        for index in np.flatnonzero(ids < 0).tolist():
            if key := tag_key(spellings[index]):
                ids[index] = number = self._ids.setdefault(key, len(self.spellings))
                if number == len(self.spellings):
                    self.spellings.append(spellings[index].strip())
        return ids

    def _by_key(self, spellings: Sequence[str]) -> Ints:
        ids = map(self._ids.get, map(tag_key, spellings), repeat(-1))
        return np.fromiter(ids, np.int32, len(spellings))


class _Shortcut:
    """Finds most first spellings by their 64-bit hashes, and may miss any.

    A large dict waits for memory several times a lookup. An array's lookups wait together.
    """

    def __init__(self) -> None:
        # Replaced as one, because other threads may be looking.
        self._index: tuple[Ints, Ints] = np.zeros(0, np.int64), np.zeros(0, np.int32)

    def find(self, wanted: Sequence[str], known: list[str]) -> Ints:
        if not known:
            return np.full(len(wanted), -1, np.int32)
        hashes, slots = self._index
        if fresh := known[len(hashes) :]:
            first, hashes = len(hashes), np.append(hashes, _hashes(fresh))
            if len(slots) < 8 * len(hashes):
                first, slots = 0, np.zeros(16 << len(hashes).bit_length(), np.int32)
            slots[hashes[first:] & len(slots) - 1] = np.arange(first, len(hashes))
            self._index = hashes, slots
        sought = _hashes(wanted)
        ids = np.minimum(slots[sought & len(slots) - 1], len(hashes) - 1)
        return np.where(hashes[ids] == sought, ids, -1)


def _hashes(spellings: Sequence[str]) -> Ints:
    return np.fromiter(map(hash, spellings), np.int64, len(spellings))
