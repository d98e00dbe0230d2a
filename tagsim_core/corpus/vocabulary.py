"""Tags by number, whatever their spelling."""

from collections.abc import Collection
from threading import Lock

import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints, padded
from tagsim_core.corpus.spellings import Spellings
from tagsim_core.kernels.string_table import StringTable
from tagsim_core.kernels.tag_keys import tag_keys
from tagsim_core.kernels.text_bytes import holding
from tagsim_core.spelling import tag_key
from tagsim_core.texts import Texts

# Below this many spellings at once, numpy's overhead outweighs a call for each.
FEW = 30
# Such small lookups remember this many spellings.
MAX_MET = 5000
# Spellings without end must not fill the memory, so past this they are forgotten.
MAX_VARIANT_BYTES = 2**22
# In one batch.
MAX_NEW_TAGS, MAX_NEW_BYTES = 100_000, 2**25
# Eviction frees a quarter of the vocabulary, so that it is rare.
KEPT_ON_EVICTION = 0.75
# Long tags fill the vocabulary sooner: it holds this many bytes for each tag of its cap.
BYTES_PER_TAG = 300


def blanked(spellings: Spellings, held: Flags) -> list[str]:
    """With an empty string for each tag that is not held, so that the others keep their numbers."""
    return [tag if kept else "" for tag, kept in zip(spellings, held.tolist(), strict=True)]


class Vocabulary:
    """Numbers tags from 0 in the order they come, and keeps the first spelling of each.

    One thread may add tags while others look them up.
    """

    def __init__(self, spellings: Collection[str] = ()) -> None:
        """Each of these takes a number, even if it is blank."""
        self.spellings = Spellings()
        self._keys = StringTable()
        self._tags: Ints = np.full(1, -1, np.int32)
        """By number in `_keys`. The last is -1, for a key that is not there."""
        self._variants, self._variant_tags = StringTable(), self._tags.copy()
        """The same for spellings that came again and are no keys, so that they are folded once."""
        self._met: dict[str, int] = {}
        self._lock = Lock()
        if len(spellings):
            self.spellings.extend(texts := Texts.of(spellings))
            keys = tag_keys(texts)
            tags = np.flatnonzero(keys.lengths)
            numbers = self._keys.number(keys.take(tags))
            self._tags = np.full(len(self._keys) + 1, -1, np.int32)
            self._tags[numbers] = tags

    def __len__(self) -> int:
        return len(self.spellings)

    @property
    def size(self) -> int:
        """The bytes of all spellings and keys."""
        return self.spellings.size + self._keys.size

    def find(self, spellings: Collection[str]) -> Ints:
        """Each spelling's number, or -1."""
        if len(spellings) < FEW:
            return self._find_few(list(spellings))
        # Most spellings are keys already, and a key is its own key.
        tags = self._find_keys(texts := Texts.of(spellings))
        if len(missed := np.flatnonzero(tags < 0)):
            tags[missed] = self._find_keys(tag_keys(texts.take(missed)))
        return tags

    def add(self, spellings: Collection[str]) -> Ints:
        """Like `find`, but new tags get numbers. Blank tags stay at -1.

        So do new tags past `MAX_NEW_TAGS` or `MAX_NEW_BYTES`, as if they were evicted at once.
        """
        known, tags = len(self), self._find_keys(texts := Texts.of(spellings))
        if len(self._variants) and len(missed := np.flatnonzero(tags < 0)):
            tags[missed] = self._variant_tags.take(self._variants.find(texts.take(missed)))
        if len(missed := np.flatnonzero(tags < 0)):
            keys = tag_keys(new := texts.take(missed))
            fit = np.cumsum(new.lengths + keys.lengths) <= MAX_NEW_BYTES
            rows, others = np.flatnonzero(fit & (keys.lengths > 0)), np.flatnonzero(~fit)
            tags[missed[rows]] = self._enter(new.take(rows), keys.take(rows))
            tags[missed[others]] = self._find_keys(keys.take(others))
            if len(again := missed[(tags[missed] >= 0) & (tags[missed] < known)]):
                self._note_variants(texts.take(again), tags[again])
        return tags

    def containing(self, text: str) -> Ints:
        """The tags that hold this text, in any spelling."""
        with self._lock:
            keys, tags = self._keys.texts(), self._tags
        return tags[holding(keys, tag_key(text))]

    def flags(self, spellings: Collection[str]) -> Flags:
        """By tag: whether it is among these."""
        flags = np.zeros(len(self) + 1, bool)
        flags[self.find(spellings)] = True
        return flags[:-1]

    def find_last_added(self, other: "Vocabulary", tags: int) -> Ints:
        """Like `find` for the tags that were last added to `other`, whose keys are at hand."""
        return self._find_keys(other._keys.texts(len(other._keys) - tags))

    def exceeds(self, cap: int) -> bool:
        return max(len(self), self.size / BYTES_PER_TAG) > cap

    def best(self, counts: Floats, held: Flags, cap: int) -> tuple[Ints, Ints]:
        """The held tags that count most, and among equals the newest, and ids for `keeping`."""
        room = KEPT_ON_EVICTION * cap
        chosen = _highest(counts, int(room))
        if self.size > room * BYTES_PER_TAG:
            sizes = self.spellings.lengths
            sizes[self._tags[: len(self._keys)]] += self._keys.sizes
            ranked = np.argsort(counts, kind="stable")[::-1]
            chosen[ranked[np.cumsum(sizes[ranked]) > room * BYTES_PER_TAG]] = False
        kept = np.flatnonzero(chosen & held)
        new_ids = np.full(len(counts), -1, np.int32)
        new_ids[kept] = np.arange(len(kept))
        return kept, new_ids

    def keeping(self, new_ids: Ints) -> "Vocabulary":
        """A vocabulary where tag `t` is `new_ids[t]`. Those ascend, and -1 leaves a tag out."""
        kept, tags = Vocabulary(), new_ids.take(self._tags[: len(self._keys)])
        numbers = np.flatnonzero(tags >= 0)
        kept.spellings = self.spellings.keeping(np.flatnonzero(new_ids >= 0))
        kept._keys, kept._tags = self._keys.keeping(numbers), np.append(tags[numbers], kept._tags)
        return kept

    def _find_few(self, spellings: list[str]) -> Ints:
        tags = [self._met.get(spelling, -1) for spelling in spellings]
        if -1 in tags:
            tags = self._find_keys(Texts.of(list(map(tag_key, spellings)))).tolist()
            if len(self._met) > MAX_MET:
                self._met.clear()
            self._met.update(zip(spellings, tags, strict=True))
        return np.array(tags, np.int32)

    def _find_keys(self, keys: Texts) -> Ints:
        if not (len(keys) and len(self)):
            return np.full(len(keys), -1, np.int32)
        with self._lock:
            return self._tags.take(self._keys.find(keys))

    def _enter(self, spellings: Texts, keys: Texts) -> Ints:
        with self._lock:
            known = len(self._keys)
            numbers = self._keys.number(keys, MAX_NEW_TAGS)
            firsts = np.flatnonzero(
                numbers > np.maximum.accumulate(np.append(known - 1, numbers))[:-1]
            )
            if len(self._keys) >= len(self._tags):
                self._tags = padded(self._tags, 2 * len(self._keys), -1)
            self._tags[known : len(self._keys)] = len(self) + np.arange(len(firsts))
            self.spellings.extend(spellings.take(firsts))
            return self._tags.take(numbers)

    def _note_variants(self, spellings: Texts, tags: Ints) -> None:
        if self._variants.size > MAX_VARIANT_BYTES:
            self._variants = StringTable()
        numbers = self._variants.number(spellings)
        self._variant_tags = padded(self._variant_tags, len(self._variants) + 1, -1)
        self._variant_tags[numbers] = tags


def _highest(counts: Floats, most: int) -> Flags:
    """Which are the highest `most`. Among equal ones, the last are."""
    if not 0 < most < len(counts):
        return np.full(len(counts), most > 0)
    level = np.partition(counts, -most)[-most]
    chosen: Flags = counts >= level
    chosen[np.flatnonzero(counts == level)[: np.count_nonzero(chosen) - most]] = False
    return chosen
