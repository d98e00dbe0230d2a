"""Aliases and ignored tags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from tagsim_core.arrays import boundaries
from tagsim_core.documents import Documents
from tagsim_core.spelling import tag_key
from tagsim_core.tagsets import TagSets
from tagsim_core.texts import Texts
from tagsim_core.variants import singulars


@dataclass(frozen=True)
class TagRules:
    """Applying them twice is like applying them once. They are never changed."""

    names: dict[str, str | None] = field(default_factory=dict)
    """By a tag's key: the tag that it is read as in the end, or None if it is ignored."""

    @classmethod
    def of(cls, steps: Mapping[str, str | None]) -> Self:
        """From rules that may lead to further ones. Raises `ValueError` for a circle."""
        return cls({key: final_name(key, steps) for key in steps})

    def __bool__(self) -> bool:
        return bool(self.names)

    def name(self, tag: str) -> str | None:
        return self.names.get(tag_key(tag), tag)

    @property
    def ignored(self) -> list[str]:
        return [key for key, name in self.names.items() if name is None]

    @cached_property
    def for_words(self) -> "TagRules":
        """A text's words are in the singular, so an ignored plural stands for that too."""
        forms = {form for key in self.ignored for form in singulars(key)}
        targets = {tag_key(name) for name in self.names.values() if name}
        return TagRules(dict.fromkeys(forms - targets) | self.names)

    def differences(self, other: "TagRules") -> set[str]:
        """The keys of the tags that are on other documents under the `other` rules."""
        rules = self.names.items() ^ other.names.items()
        return {tag_key(tag) for rule in rules for tag in rule if tag is not None}

    def apply(self, tags: TagSets) -> TagSets:
        """The sets as `TagSets.of` would build them from the renamed tags."""
        if not self.names:
            return tags
        # Most readers have no rules, and should not wait for Numba to load.
        from tagsim_core.kernels.string_table import StringTable
        from tagsim_core.kernels.tag_keys import tag_keys

        ruled, distinct, keys = StringTable(), StringTable(), tag_keys(tags.spellings)
        ruled.number(Texts.of(self.names))
        rows = np.flatnonzero(ruled.find(keys) >= 0)
        names = [self.names[key] for key in keys.take(rows)]
        if names == list(tags.spellings.take(rows)):
            return tags
        renamed = tags.spellings.replaced(rows, Texts.of([name or "" for name in names]))
        named = np.delete(np.arange(len(renamed)), rows[[name is None for name in names]])
        numbers = np.full(len(renamed), -1, np.int32)
        numbers[named] = distinct.number(renamed.take(named))
        entries = numbers[tags.entries]
        kept = entries >= 0
        bounds = boundaries(kept.astype(int))[tags.bounds]
        return replace(tags, spellings=distinct.texts(), entries=entries[kept], bounds=bounds)

    def apply_to(self, documents: Documents) -> Documents:
        if not self.names:
            return documents
        words = documents.words and self.for_words.apply(documents.words)
        return replace(documents, tags=self.apply(documents.tags), words=words)

    def renamed(self, tags: Sequence[str]) -> list[str]:
        """The tags of a query, as they would be in a document."""
        if not self.names:
            return list(tags)
        return [name for name in map(self.name, tags) if name is not None]


def final_name(key: str, steps: Mapping[str, str | None]) -> str | None:
    """Where a tag's rule leads in the end. Raises `ValueError` for a circle."""
    for _ in steps:
        name = steps[key]
        if name is None or tag_key(name) == key or tag_key(name) not in steps:
            return name
        key = tag_key(name)
    raise ValueError(f"the aliases of {key!r} go round in a circle")
