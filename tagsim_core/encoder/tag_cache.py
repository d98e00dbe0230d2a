"""The embeddings of tags, each made once in a process."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import compress, filterfalse, islice
from threading import Condition, Lock

import numpy as np

from tagsim_core.arrays import Floats, Ints
from tagsim_core.encoder.onnx import Encoder
from tagsim_core.spelling import tag_key

# At a byte a number, this is about 100 MB for a small model. The least recently used tags go.
MAX_TAGS = 200_000
# A thread that wants a tag which another is encoding waits no longer than these take.
TAGS_AT_ONCE = 128
_JOINERS = re.compile(r"[-_:/|\s]+")


@dataclass(frozen=True)
class Embeddings:
    """Some tags' embeddings as they are stored, so that a restart need not make them again."""

    digest: str
    """The encoder's."""
    tags: list[str]
    codes: Ints


class TagCache:
    """What one encoder gave for each tag. Safe in any thread. Only `add` blocks."""

    def __init__(self, digest: str) -> None:
        self._digest = digest
        self._codes: dict[str, bytes] = {}
        self._changing, self._under_way = Condition(Lock()), set[str]()

    def missing(self, tags: Collection[str]) -> list[str]:
        """The keys of those that have not been encoded."""
        return list(filterfalse(self._codes.__contains__, dict.fromkeys(map(tag_key, tags))))

    def add(self, tags: list[str], encoder: Encoder) -> None:
        """Encode those that are new, which takes about a millisecond each."""
        for start in range(0, len(tags), TAGS_AT_ONCE):
            with self._claimed(self.missing(tags[start : start + TAGS_AT_ONCE])) as keys:
                found = encoder.encode([_JOINERS.sub(" ", key).strip() for key in keys])
                largest = np.abs(found).max(axis=1, keepdims=True, initial=1e-9)
                self.put(keys, np.rint(found / largest * 127).astype(np.int8))

    def put(self, tags: list[str], codes: Ints) -> None:
        with self._changing:
            self._codes.update(zip(map(tag_key, tags), map(np.ndarray.tobytes, codes), strict=True))
            if len(self._codes) > MAX_TAGS:
                self._codes = dict(islice(self._codes.items(), len(self._codes) // 4, None))

    def vectors(self, tags: Collection[str], width: int) -> Floats:
        """A unit row for each tag, or zeros if it is missing or the encoder could not read it."""
        vectors = self._looked_up(tags, width).astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
        return vectors

    def stored(self, tags: list[str], width: int) -> Embeddings:
        """Of those among these tags that were encoded."""
        tags = list(compress(tags, map(self._codes.__contains__, map(tag_key, tags))))
        return Embeddings(self._digest, tags, self._looked_up(tags, width))

    @contextmanager
    def _claimed(self, keys: list[str]) -> Iterator[list[str]]:
        """Those that are still missing once no other thread is encoding any of them."""
        with self._changing:
            self._changing.wait_for(lambda: self._under_way.isdisjoint(keys))
            self._under_way.update(keys := self.missing(keys))
        try:
            yield keys
        finally:
            with self._changing:
                self._under_way.difference_update(keys)
                self._changing.notify_all()

    def _looked_up(self, tags: Collection[str], width: int) -> Ints:
        found, blank = [], bytes(width)
        for key in map(tag_key, tags):
            with self._changing:
                # Entered again, so that the dictionary is in the order of last use.
                if code := self._codes.pop(key, None):
                    self._codes[key] = code
            found.append(code or blank)
        return np.frombuffer(b"".join(found), np.int8).reshape(len(found), width)


tag_cache = cache(TagCache)
"""The one for the encoder with this digest."""
