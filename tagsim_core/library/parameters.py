"""The estimator's parameters, kept as they were given, as scikit-learn requires."""

from datetime import timedelta
from inspect import signature
from operator import index
from pathlib import Path
from typing import Any, Literal, Self

from tagsim_core.encoder.loading import StoredName, load_encoder
from tagsim_core.options import SECONDS, Options, cluster_count, half_life_of

assert Options.half_life
DEFAULT_HALF_LIFE = Options.half_life.length


class Parameters:
    """The constructor raises `ValueError` for a bad value. See `TagSetKMeans` for the meanings."""

    def __init__(
        self,
        k: int | Literal["auto"] | None = None,
        smoothing: Literal["implicit", "paper"] = "implicit",
        metric: Literal["cosine", "euclidean"] = "cosine",
        half_life: float | str | timedelta | None = DEFAULT_HALF_LIFE,
        seed: int = 0,
        stories: bool = False,
        max_tags: int = Options.max_tags,
        max_pairs: int = Options.max_pairs,
        max_documents: int = Options.max_documents,
        encoder: str | Path | None = None,
    ) -> None:
        self.k, self.smoothing, self.metric = k, smoothing, metric
        self.half_life, self.seed = half_life, seed
        self._stories = stories  # `stories` is a method.
        self.max_tags, self.max_pairs, self.max_documents = max_tags, max_pairs, max_documents
        self.encoder = encoder
        self._wanted_options()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, _attribute(name)) for name in DEFAULTS}

    def set_params(self, **params: Any) -> Self:
        """A model that has learned something takes them up at its next `fit`."""
        if unknown := params.keys() - DEFAULTS.keys():
            raise ValueError(f"Invalid parameter {min(unknown)!r}. Valid ones are {[*DEFAULTS]}.")
        for name, value in params.items():
            setattr(self, _attribute(name), value)
        return self

    def __repr__(self) -> str:
        changed = (f"{n}={v!r}" for n, v in self.get_params().items() if v != DEFAULTS[n])
        return f"{type(self).__name__}({', '.join(changed)})"

    def _wanted_options(self) -> Options:
        length = self.half_life
        if isinstance(length, timedelta):
            length = f"{length.total_seconds():f}s"
        # `Options.covering` knows the default by its identity.
        half_life = Options.half_life if length == DEFAULT_HALF_LIFE else half_life_of(length)
        parsed: dict[str, Any] = {"k": cluster_count(self.k), "half_life": half_life}
        for name in ("max_tags", "max_pairs", "max_documents"):
            if (cap := index(getattr(self, name))) < 10:
                raise ValueError(f"{name} must be at least 10, got {cap}")
            parsed[name] = cap
        if self.encoder:
            parsed["encoder"] = load_encoder(self.encoder, download=True).name
        return Options(**self.get_params() | parsed)


DEFAULTS = {name: one.default for name, one in signature(Parameters).parameters.items()}


def parameters_of(options: Options) -> dict[str, Any]:
    """The parameters that give these options."""
    length: float | str | None = options.half_life.length if options.half_life else None
    if options.half_life and options.half_life.unit == "seconds":
        seconds = options.half_life.length
        unit = next((unit for unit in "dhm" if seconds % SECONDS[unit] == 0), "s")
        length = f"{seconds / SECONDS[unit]:f}".rstrip("0").rstrip(".") + unit
    own = {"half_life": length, "encoder": options.encoder and StoredName(options.encoder)}
    return {name: getattr(options, name) for name in DEFAULTS} | own


def _attribute(name: str) -> str:
    return "_stories" if name == "stories" else name
