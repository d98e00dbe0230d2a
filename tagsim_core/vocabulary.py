"""Tags by number, whatever their spelling."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count, repeat

import numpy as np

from tagsim_core.arrays import Ints

_LEADING = re.compile(r"\A[\s#]+")


@lru_cache(maxsize=2**16)
def tag_key(spelling: str) -> str:
    """What spellings of one tag have in common. It is empty for a blank tag.

    >>> tag_key(" #Fußball") == tag_key("FUSSBALL"), tag_key("C#")
    (True, 'c#')
    """
    # Folding can undo the normal form, and a key must be its own key.
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", spelling).casefold())
    return _LEADING.sub("", folded).rstrip()


class Vocabulary:
    """Numbers tags from 0 in the order they come, and keeps the first spelling of each."""

    def __init__(self, spellings: Iterable[str] = ()) -> None:
        self.spellings = list(spellings)
        self._ids = dict(zip(map(tag_key, self.spellings), count()))

    def __len__(self) -> int:
        return len(self.spellings)

    def find(self, spellings: Sequence[str]) -> Ints:
        """Each spelling's number, or -1."""
        ids = self._get(spellings, len(spellings))
        # Most tags are typed as their key, so only the rest are normalised.
        missed = np.flatnonzero(ids < 0).tolist()
        ids[missed] = self._get(map(tag_key, map(spellings.__getitem__, missed)), len(missed))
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

    def _get(self, keys: Iterable[str], length: int) -> Ints:
        return np.fromiter(map(self._ids.get, keys, repeat(-1)), np.int32, length)
