"""What a user can choose about the model."""

import re
from dataclasses import dataclass, field, replace
from numbers import Real
from operator import index
from typing import Literal, Self

from tagsim_core.tuning import Tuning

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


@dataclass(frozen=True)
class HalfLife:
    """How long a document takes to lose half of its weight."""

    length: float
    unit: Literal["documents", "seconds"] = "documents"

    def __post_init__(self) -> None:
        if not self.length > 0:
            raise ValueError(f"a half-life must be positive, got {self.length}")
        object.__setattr__(self, "length", float(self.length))


@dataclass(frozen=True)
class Options:
    """`k=None` finds the number of clusters; `half_life=None` forgets nothing."""

    k: int | None = None
    smoothing: Literal["implicit", "paper"] = "implicit"
    metric: Literal["cosine", "euclidean"] = "cosine"
    half_life: HalfLife | None = HalfLife(500_000)
    seed: int = 0
    max_tags: int = 200_000
    max_pairs: int = 3_000_000
    max_documents: int = 1_000_000
    stories: bool | None = None
    """`None` becomes `True` unless `k` is given."""
    encoder: str | None = None
    """The name of one that is on this machine, as `load_encoder` gives it."""
    live: bool = field(default=False, compare=False)
    """In a service, assigning encodes no tag, and a refit only so many. It is not stored."""
    tuning: Tuning = Tuning()
    """For benchmarks. It is not stored."""

    def __post_init__(self) -> None:
        # As plain numbers, so that NumPy's can be stored too.
        object.__setattr__(self, "k", self.k and index(self.k))
        object.__setattr__(self, "seed", index(self.seed))
        stories = self.k is None if self.stories is None else bool(self.stories)
        object.__setattr__(self, "stories", stories)
        if self.k is not None and self.k < 1:
            raise ValueError(f"k must be at least 1, got {self.k}")
        if self.smoothing not in ("implicit", "paper"):
            raise ValueError(f"smoothing must be 'implicit' or 'paper', got {self.smoothing!r}")
        if self.metric not in ("cosine", "euclidean"):
            raise ValueError(f"metric must be 'cosine' or 'euclidean', got {self.metric!r}")

    def covering(self, documents: int) -> Self:
        """Options under which the last model still describes the start of a file this long."""
        half_life = self.half_life
        if half_life and half_life is Options.half_life:  # Not one that a user chose.
            half_life = HalfLife(max(half_life.length, documents))
        return replace(self, half_life=half_life, max_documents=max(self.max_documents, documents))


def cluster_count(value: object) -> int | None:
    """From `auto` or a number. Raises `ValueError`."""
    if value in (None, "auto"):
        return None
    if not str(value).isdecimal() or int(str(value)) < 1:
        raise ValueError(f"k must be auto or a whole number from 1 up, got {value!r}")
    return int(str(value))


def half_life_of(value: object) -> HalfLife | None:
    """From `off`, a number of documents, or a time such as `6h`. Raises `ValueError`."""
    if value in (None, "off"):
        return None
    if isinstance(value, Real):
        return HalfLife(float(value))
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw]?)", str(value))):
        expected = "a time in s, m, h, d or w, a number of documents, or off"
        raise ValueError(f"a half-life must be {expected}, got {value!r}")
    length, unit = float(match[1]), match[2]
    return HalfLife(length * SECONDS[unit], "seconds") if unit else HalfLife(length)
