"""`TagSetKMeans` for River's pipelines and metrics. Importing River takes over a second."""

from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any, Literal, Self

from river import base

from tagsim_core.estimator import TagSetKMeans
from tagsim_core.library.parameters import DEFAULT_HALF_LIFE


class TagSetClusterer(base.Clusterer):
    """A River clusterer whose features are tags: those with a true value are present.

    River wants a number, so a document that fits nothing gets -1. The parameters are as in
    `TagSetKMeans`.

    >>> model = TagSetClusterer()
    >>> for tags in [["bread", "yeast"], ["guitar", "amp"]] * 10:
    ...     model.learn_one(dict.fromkeys(tags, True))
    >>> model.predict_one({"yeast": 1}), model.predict_one({"amp": 1}), model.predict_one({})
    (0, 1, -1)
    """

    def __init__(
        self,
        k: int | Literal["auto"] | None = None,
        smoothing: Literal["implicit", "paper"] = "implicit",
        metric: Literal["cosine", "euclidean"] = "cosine",
        half_life: float | str | None = DEFAULT_HALF_LIFE,
        seed: int = 0,
        encoder: str | Path | None = None,
    ) -> None:
        self.k, self.smoothing, self.metric = k, smoothing, metric
        self.half_life, self.seed, self.encoder = half_life, seed, encoder
        self._estimator = TagSetKMeans(k, smoothing, metric, half_life, seed, encoder=encoder)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """From any file that `TagSetKMeans.load` reads."""
        estimator = TagSetKMeans.load(path)
        # The constructor would load the encoder, which only new tags need.
        names = signature(cls).parameters.keys() - {"encoder"}
        clusterer = cls(**{name: getattr(estimator, name) for name in names})
        clusterer.encoder, clusterer._estimator = estimator.encoder, estimator
        return clusterer

    def learn_one(self, x: Mapping[Any, Any]) -> None:
        self._estimator.learn_one(_tags(x))

    def predict_one(self, x: Mapping[Any, Any]) -> int:
        cluster = self._estimator.predict_one(_tags(x))
        return -1 if cluster is None else cluster

    @property
    def labels(self) -> dict[int, str]:
        """The label of each live cluster, by id."""
        return self._estimator.labels


def _tags(features: Mapping[Any, Any]) -> list[str]:
    """Sorted, because the order of a dict's keys must not matter."""
    return sorted(str(name) for name, value in features.items() if value)
