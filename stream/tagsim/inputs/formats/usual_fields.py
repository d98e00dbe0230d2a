"""Which fields of a file's records hold what, by the names that tables go by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from tagsim.inputs.formats import columns
from tagsim.inputs.formats.layout import RowLayout
from tagsim.inputs.formats.pieces import Reading
from tagsim.inputs.mapping.mapper import Mapping
from tagsim.inputs.mapping.paths import compile_path, quoted_name, truths
from tagsim.inputs.mapping.presets import SOURCES
from tagsim.inputs.mapping.shapes import Fields
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.batch_builder import Style

_TAGS_OPTIONS = ("--tags-field", "--hashtags-field", "--text-field")


@dataclass(frozen=True)
class UsualFields:
    """What a file's first records show. A plain record's names hold in any record that has them."""

    fields: Fields | None = None
    has_tags: bool = False
    guessed_time: bool = False
    remarks: Sequence[str] = ()

    @classmethod
    def of(cls, name: str, records: Sequence[Any], inputs: InputOptions) -> Self:
        """Raises `TagsimError` if several fields may hold the tags."""
        if inputs.source:
            remarks = [f"The records were read as --source {inputs.source}."]
            return cls(has_tags=SOURCES[inputs.source].mostly_untagged, remarks=remarks)
        records = [record for record in records if type(record) is dict]
        header = field_names(records)
        tags = ("tags",) if "tags" in header else columns.tag_columns(name, header, inputs)
        known = Fields(id=inputs.id_field, tags=tags)
        layout = RowLayout(name, header, known, lambda key: [r.get(key) for r in records])
        id = ("id",) if "id" in header else layout.document_id()
        guesses_time = inputs.reads_times and not inputs.time_field and "time" not in header
        time = (columns.find(header, "time") or layout.time()) if guesses_time else None
        deleted = columns.find(header, "deleted") or "deleted"
        fields = Fields(
            id=tuple(map(quoted_name, id or ["id"])),
            tags=tuple(map(quoted_name, tags or ["tags"])),
            time=quoted_name(time or "time"),
            deleted=quoted_name(deleted),
        )
        remarks = layout.remarks(Fields(id=id, time=time), guesses_time)
        remarks += columns.passed_over(header, inputs)
        return cls(fields, bool(tags and not inputs.tags_field), bool(time), remarks)

    def reading(self, mapping: Mapping, inputs: InputOptions, separator: str | None) -> Reading:
        seen = set(inputs.named_paths).difference(mapping.unseen)
        has_tags = self.has_tags or any(option in _TAGS_OPTIONS for option, _ in seen)
        style = Style(separator, None, self.guessed_time)
        fields = mapping.fields
        if fields and not (self.has_tags or inputs.source or inputs.tags_field) and has_tags:
            fields = replace(fields, tags=())  # They come from a text.
        summary = inputs.source and not inputs.tags_field and SOURCES[inputs.source].tags_summary
        if fields and summary:
            fields = replace(fields, tags=(summary,))
        return Reading(style, fields, has_tags, mapping.unseen, self.remarks)


def field_names(records: Sequence[Any]) -> list[str]:
    return list(dict.fromkeys(name for r in records if type(r) is dict for name in r))


def with_source(records: list[Any], inputs: InputOptions) -> InputOptions:
    """The options, with the source that these records show if none is named."""
    if not (inputs.source or inputs.records_field):
        for name, preset in SOURCES.items():
            if preset.recognised_by:
                found = compile_path(preset.recognised_by)(records)
                if any(truths([v for v in found if not isinstance(v, ValueError)])):
                    return replace(inputs, source=name)
    return inputs
