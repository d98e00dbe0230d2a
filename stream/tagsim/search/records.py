"""What a search takes and gives."""

from msgspec import Struct


class BadRequest(ValueError):
    """A request that cannot be answered. The message says why."""


class TooLarge(BadRequest):
    """A request past one of the stated limits."""


class Result(Struct):
    id: str | int
    text: str = ""
    title: str = ""
    query: str = ""


class Hit(Struct):
    id: str
    score: float


class Cluster(Struct):
    label: str
    documents: list[Hit]


class Answer(Struct, omit_defaults=True):
    query: str
    clusters: list[Cluster]
    other: list[Hit]
    id: str | int | None = None
