"""Tags by number, whatever their spelling."""

from collections.abc import Callable, Collection, Iterable
from itertools import count
from threading import Lock

import numpy as np

from tagsim_core.arrays import Ints, padded
from tagsim_core.lexicon import Lexicon
from tagsim_core.spelling import tag_key
from tagsim_core.texts import Texts

# Below this many spellings at once, numpy's overhead outweighs the shortcut.
SHORTCUT_FROM = 100
# Looking up this share of all spellings touches most of their table anyway.
WARM_FROM = 0.05
# Spellings without end must not fill the memory, so past this many the shortcut starts again.
MET_PER_TAG, MIN_MET = 2, 50_000

# Not one for each vocabulary, because users pickle models.
_SHORTCUTS = Lock()


class Vocabulary:
    """Numbers tags from 0 in the order they come, and keeps the first spelling of each."""

    def __init__(self, spellings: Iterable[str] = ()) -> None:
        self.spellings = list(spellings)
        self._ids = dict(zip(map(tag_key, self.spellings), count()))
        self._met = Lexicon()
        self._met_ids: Ints = np.zeros(0, np.int32)
        """The spellings that were looked up, and their tags."""

    def __len__(self) -> int:
        return len(self.spellings)

    def find(self, spellings: Collection[str]) -> Ints:
        """Each spelling's number, or -1."""
        return self._numbered(spellings, self._found)

    def add(self, spellings: Collection[str]) -> Ints:
        """Like `find`, but new tags get numbers. Blank tags stay at -1."""
        return self._numbered(spellings, self._entered)

    def _entered(self, spelling: str) -> int:
        if not (key := tag_key(spelling)):
            return -1
        number = self._ids.setdefault(key, len(self.spellings))
        if number == len(self.spellings):
            self.spellings.append(spelling.strip())
        return number

    def _found(self, spelling: str) -> int:
        return self._ids.get(tag_key(spelling), -1)

    def _numbered(self, spellings: Collection[str], number: Callable[[str], int]) -> Ints:
        """`number` is asked only about spellings that it has not placed before."""
        if len(spellings) < SHORTCUT_FROM:
            return np.fromiter(map(number, spellings), np.int32, len(spellings))
        texts = Texts.of(spellings)
        with _SHORTCUTS:
            if len(self._met) > MET_PER_TAG * len(self) + MIN_MET:
                self._met, self._met_ids = Lexicon(), self._met_ids[:0]
            if len(texts) > WARM_FROM * len(self._met):
                self._met.warm()
            met = self._met.number(texts)
            self._met_ids = padded(self._met_ids, len(self._met), -1)
            ids = self._met_ids[met]
            missed = np.flatnonzero(ids < 0)
            self._met_ids[met[missed]] = ids[missed] = list(map(number, texts.take(missed)))
        return ids
