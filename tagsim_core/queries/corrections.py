"""The curation as people see it."""

from dataclasses import dataclass
from typing import Self

from tagsim_core.curation.curation import Curation


@dataclass(frozen=True)
class Rule:
    """A tag without a rule is not ignored, and has no alias."""

    tag: str
    ignore: bool
    alias: str | None
    option: bool
    """Whether it comes from --alias or --ignore-tag. It then ends when that is left out."""

    @classmethod
    def of(cls, key: str, curation: Curation) -> Self:
        option = key in curation.options
        steps = curation.options if option else curation.rules
        return cls(key, key in steps and steps[key] is None, steps.get(key), option)


@dataclass(frozen=True)
class Name:
    cluster: int
    name: str


@dataclass(frozen=True)
class Merge:
    cluster: int
    into: int
    name: str | None
    """The name that it had, and gets back if the merge is undone."""


@dataclass(frozen=True)
class Corrections:
    """All that is in force."""

    names: list[Name]
    pins: list[int]
    merges: list[Merge]
    rules: list[Rule]

    @classmethod
    def of(cls, curation: Curation) -> Self:
        names, merges = curation.names, curation.merges
        return cls(
            [Name(id, names[id]) for id in sorted(names.keys() - merges.keys())],
            curation.pinned,
            [Merge(id, into, names.get(id)) for id, into in merges.items()],
            [Rule.of(key, curation) for key in sorted({*curation.rules, *curation.options})],
        )
