"""What a search takes and gives."""

from collections.abc import Mapping
from typing import Any, Literal, Self, TypeVar

import msgspec
from msgspec import Struct

from tagsim.text.errors import BadRequest
from tagsim.text.languages import AUTO, language_of

T = TypeVar("T")

TEXT_SYNONYMS = ("snippet", "description", "content", "body", "summary", "abstract")
"""What search engines call the text."""
CONTENT_FIELDS = ("text", "title", "html", "tags", *TEXT_SYNONYMS)


def converted(value: object, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadRequest(f"{place}: {error}") from error


def filled(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """How to cluster. `min_support` is 3 for Apriori and 2 otherwise, unless it is given."""

    method: Literal["default", "apriori"] = "default"
    similarity: Literal["cosine", "smtp"] = "cosine"
    min_support: int | None = None
    language: str = AUTO
    nouns: bool = False

    def __post_init__(self) -> None:
        if self.language != AUTO and language_of(self.language).code != "en" and self.nouns:
            raise BadRequest("nouns can be selected in English only")
        if self.min_support is not None and self.min_support < 2:
            raise BadRequest(f"the minimum support must be at least 2, got {self.min_support}")
        if self.method == "apriori" and self.similarity != "cosine":
            raise BadRequest("apriori compares no results, so it takes no similarity")


class Result(Struct):
    """One search result. `title` and `text` may hold markup; `html` is a whole page."""

    id: str | int | None = None
    text: str = ""
    title: str = ""
    html: str = ""
    tags: list[str] | str = []
    query: str = ""

    @classmethod
    def of(cls, record: object, place: str) -> Self:
        """The result in a decoded record, or in a bare text. An error names `place`."""
        if isinstance(record, cls):
            return record
        if isinstance(record, str):
            return cls(text=record)
        if not isinstance(record, Mapping):
            raise BadRequest(f"{place}: expected an object or a text, got {type(record).__name__}")
        fields = filled(record)
        for synonym in TEXT_SYNONYMS:
            if isinstance(fields.get(synonym), str) and not fields.get("text"):
                fields["text"] = fields[synonym]
        if record.keys().isdisjoint(("id", *CONTENT_FIELDS)):
            raise BadRequest(f"{place}: expected a result, with a text, title, html or tags")
        return converted(fields, cls, place)

    def tag_list(self) -> list[str]:
        return self.tags.split(",") if isinstance(self.tags, str) else self.tags


class Hit(Struct):
    id: str
    score: float


class ResultCluster(Struct):
    label: str
    documents: list[Hit]


class Answer(Struct, omit_defaults=True):
    """Clusters from the largest down. Each result is in one of them, or in `other`."""

    query: str
    clusters: list[ResultCluster]
    other: list[Hit]
    id: str | int | None = None
