"""How to find documents in what a user has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class InputOptions:
    source: str | None = None
    id_field: tuple[str, ...] = ()
    tags_field: tuple[str, ...] = ()
    time_field: str | None = None
    text_field: tuple[str, ...] = ()
    language: str = "english"
    tag_separator: str | None = None
    encoding: str = "utf-8"
