"""How to find documents in what a user has. Every command imports this, so it stays light."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from tagsim.inputs.mapping.presets import SOURCES

FORMATS = ("jsonl", "json", "csv", "parquet", "bookmarks", "xml", "workbook", "ris", "bibtex")
LAYOUTS = ("row-per-document", "row-per-tag")
TIME_FORMATS = DAY_FIRST, MONTH_FIRST, SERIAL, EPOCH = "day-first", "month-first", "serial", "epoch"
UNSPLIT = ""
"""The separator under which a text is one tag, whatever it holds."""
_NAMED_SEPARATORS = {"none": UNSPLIT, "space": " ", "comma": ",", "tab": "\t", "\\t": "\t"}


@dataclass(frozen=True)
class InputOptions:
    """A field is a column's name or a JMESPath expression. What is left out is worked out."""

    source: str | None = None
    id_field: tuple[str, ...] = ()
    """Several make a composite id."""
    tags_field: tuple[str, ...] = ()
    hashtags_field: tuple[str, ...] = ()
    text_field: tuple[str, ...] = ()
    time_field: str | None = None
    """Empty or `none` to read no times."""
    time_format: str | None = None
    """One of `TIME_FORMATS`, or a pattern for `strptime`."""
    deleted_field: str | None = None
    author_field: str | None = None
    keep_fields: tuple[str, ...] = ()
    """Stored and shown with a document, under these names."""
    records_field: str | None = None
    label_field: str | None = None
    """Set by `read_labels`: each document's label then takes the place of its tags."""
    tag_separator: str | None = None
    aliases: tuple[str, ...] = ()
    """Each is `FROM=TO`."""
    ignored_tags: tuple[str, ...] = ()
    language: str = "en"
    encoding: str = "utf-8"
    format: str | None = None
    layout: str | None = None
    schema_registry: str | None = None
    schema_registry_user: str | None = None
    schema_registry_password_file: Path | None = None

    def __post_init__(self) -> None:
        for name in _REPEATABLE:
            values = getattr(self, name) or ()
            object.__setattr__(self, name, (values,) if isinstance(values, str) else tuple(values))
        _check_choice("--source", self.source, tuple(SOURCES))
        _check_choice("--format", self.format, FORMATS)
        _check_choice("--layout", self.layout, LAYOUTS)
        if self.time_format and self.time_format not in TIME_FORMATS:
            _check_pattern(self.time_format)
        fixed_author = self.source and SOURCES[self.source].fixed_author
        if fixed_author and self.author_field and self.author_field != fixed_author:
            raise ValueError(
                f"--author-field: --source {self.source} deletes an account's posts by "
                f"{fixed_author}, so the author cannot be another field"
            )
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            raise ValueError(f"--encoding: {self.encoding!r} is not a text encoding") from None
        if self.schema_registry:
            _check_registry(self.schema_registry)
        if self.text_field:
            from tagsim.text.languages import language_of

            language_of(self.language)
        if self.aliases:
            from tagsim.inputs.validation.renaming import renaming

            renaming(self.aliases, self.ignored_tags)

    @property
    def separator(self) -> str | None:
        """What stands between the tags in a text, if the options or the source say."""
        if self.tag_separator is None:
            return SOURCES[self.source].separator if self.source else None
        return _NAMED_SEPARATORS.get(self.tag_separator, self.tag_separator)

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    @property
    def named_paths(self) -> list[tuple[str, str]]:
        """Each field option that was given, with its path."""
        options = {
            "--id-field": self.id_field,
            "--tags-field": self.tags_field,
            "--hashtags-field": self.hashtags_field,
            "--text-field": self.text_field,
            "--time-field": [self.time_field] if self.reads_times else [],
            "--deleted-field": [self.deleted_field],
            "--author-field": [self.author_field],
            "--keep-field": self.keep_fields,
        }
        return [(option, path) for option, paths in options.items() for path in paths if path]

    @property
    def reads_times(self) -> bool:
        return self.time_field not in ("", "none")


_REPEATABLE = (
    "id_field",
    "tags_field",
    "hashtags_field",
    "text_field",
    "keep_fields",
    "aliases",
    "ignored_tags",
)


def _check_choice(option: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise ValueError(f"{option}: expected one of {', '.join(choices)}, got {value!r}")


def _check_pattern(pattern: str) -> None:
    """A usable pattern reads back the year that it wrote."""
    sample = datetime(2001, 2, 3, tzinfo=UTC)
    with suppress(ValueError, re.error):
        if datetime.strptime(sample.strftime(pattern), pattern).year == sample.year:
            return
    raise ValueError(
        f"--time-format: expected one of {', '.join(TIME_FORMATS)}, or a pattern with a year "
        f"such as '%d/%m/%Y %H:%M', got {pattern!r}"
    )


def _check_registry(url: str) -> None:
    # No message repeats the address, which may hold a password.
    if "@" in url:
        raise ValueError(
            "--schema-registry takes no credentials: use --schema-registry-user and "
            "TAGSIM_SCHEMA_REGISTRY_PASSWORD"
        )
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("--schema-registry: expected an address such as http://localhost:8081")
