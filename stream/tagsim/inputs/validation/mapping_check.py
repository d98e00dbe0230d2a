"""Stopping a run whose mapping does not fit its records, before it has done anything."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from tagsim.batch import Batch
from tagsim.errors import TagsimError
from tagsim.inputs.decoding.records import RecordDecoder
from tagsim.inputs.mapping.presets import SOURCES
from tagsim.inputs.options import InputOptions
from tagsim.terminal import printable

MIN_RECORDS = 50
"""Fewer records of a stream prove nothing: its first few may just be bad."""

_SAMPLES = 50
_FIELDS_SHOWN = 40
_DEPTH_SHOWN = 6


@dataclass
class MappingCheck:
    """What became of the first records."""

    inputs: InputOptions
    usable: int = 0
    untagged: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    places: dict[str, str] = field(default_factory=dict)

    def add(self, batch: Batch) -> None:
        documents = batch.documents
        usable = int(np.count_nonzero((documents.tags.lengths > 0) | documents.deleted))
        self.usable += usable
        self.untagged += len(batch) - usable
        for rejection in batch.rejections:
            self.reasons[rejection.reason] += 1
            self.places.setdefault(rejection.reason, rejection.place)

    def check(self, batch: Batch, samples: Sequence[bytes | None]) -> None:
        """Add a stream's next records, and raise if nearly all so far are rejected or untagged."""
        self.add(batch)
        if self.records >= MIN_RECORDS and self.mapping_looks_wrong():
            raise self.error("the input", fields_in(samples, self.inputs))

    @property
    def records(self) -> int:
        return self.usable + self.untagged + self.reasons.total()

    def mapping_looks_wrong(self, has_tags_field: bool = False) -> bool:
        inputs = self.inputs
        if self.reasons.total() > 0.9 * self.records:
            return True
        mostly_untagged = inputs.source and SOURCES[inputs.source].mostly_untagged
        if not self.records or has_tags_field or mostly_untagged:
            return False
        # Whoever names the field may know that few records fill it.
        named = inputs.source or inputs.tags_field or inputs.hashtags_field
        return self.usable <= (0 if named else 0.02 * self.records)

    def error(self, name: str, fields: Sequence[str]) -> TagsimError:
        lines = [
            f"The options do not seem to fit {name}. Records read: {self.records}, "
            f"rejected: {self.reasons.total()}, without tags: {self.untagged}."
        ]
        lines += [f"  {self.places[reason]}: {reason}" for reason, _ in self.reasons.most_common(3)]
        if fields:
            lines.append(listing("Fields seen", fields))
        lines.append("Name a --source, or set --tags-field, --id-field and --records-field.")
        return TagsimError("\n".join(lines))


def unseen_message(unseen: Sequence[tuple[str, str]], what: str = "record") -> str:
    return f"No {what} has {' or '.join(f'{option} {printable(path)}' for option, path in unseen)}."


def listing(title: str, names: Sequence[str]) -> str:
    shown = ", ".join(printable(name[:80]) for name in names[:_FIELDS_SHOWN])
    return f"{title}: {shown}{', …' if len(names) > _FIELDS_SHOWN else ''}"


def fields_in(samples: Sequence[bytes | None], inputs: InputOptions) -> list[str]:
    """The paths that the first records hold, the shallow ones first."""
    records = map(RecordDecoder(inputs).value, islice(filter(None, samples), _SAMPLES))
    return paths_in(list(records))


def paths_in(records: Sequence[Any]) -> list[str]:
    paths = dict.fromkeys(path for record in records[:_SAMPLES] for path in _paths(record, "", 0))
    # The payload of Connect's envelope can be reached in two ways, and one is enough to show.
    shown = [p for p in paths if p and not (p.startswith("payload.") and p[8:] in paths)]
    return sorted(shown, key=lambda path: path.count("."))


def _paths(value: Any, path: str, depth: int) -> Iterator[str]:
    if isinstance(value, dict) and value and depth < _DEPTH_SHOWN:
        for name, inner in value.items():
            yield from _paths(inner, f"{path}.{name}" if path else name, depth + 1)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _paths(value[0], f"{path}[]", depth)
    else:
        yield path
