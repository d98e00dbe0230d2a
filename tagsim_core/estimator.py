"""The method as a library class, which follows scikit-learn's conventions without needing it."""

import sys
from importlib import import_module
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tagsim_core.arrays import Floats, Ints
from tagsim_core.curation.curation import Curation
from tagsim_core.kernels.geometry import unit
from tagsim_core.learner import Learner
from tagsim_core.library.columns import Column, batches, content_of, values
from tagsim_core.library.correcting import Correcting
from tagsim_core.warmup import warm_up

# Now, so that no call stalls for it.
warm_up()


class TagSetKMeans(Correcting):
    """Clusters a stream of tag sets, by the similarity of Zhou, Nie, Qin and Zhu.

    Cluster ids are stable and never reused. Where no cluster fits, `predict` gives -1, and
    `predict_one` and `predict_many` give `None`. `words` has the keywords of each document's
    text, such as `tagsim.text.keywords.text_tags` gives. It is not thread-safe.

    >>> model = TagSetKMeans().fit(
    ...     [["bread", "yeast"], ["yeast", "dough"], ["guitar", "amp"], ["amp", "pedal"]]
    ... )
    >>> model.predict_one(["bread"]) == model.predict_one(["dough"]) != model.predict_one(["amp"])
    True
    >>> model.predict([["sailing"], None]).tolist()
    [-1, -1]

    Args:
        k: The number of clusters. `None` or `"auto"` finds it.
        smoothing: `implicit` relates tags through their neighbours; `paper` is as published.
        metric: The distance between a document and a centre.
        half_life: After so many documents, or a time such as `"7d"`, a document counts half.
            `None` or `"off"` forgets nothing.
        seed: The same calls with the same seed give the same clusters.
        stories: Whether to find stories too.
        max_tags, max_pairs, max_documents: The most that are remembered.
        encoder: A sentence encoder's name on Hugging Face, or its folder. Rare tags lean on it.
    """

    labels_: Ints
    """The cluster of each document that `fit` or `partial_fit` was last given."""

    def fit(
        self,
        X: Column,
        y: object = None,
        *,
        ids: Column | None = None,
        times: Column | None = None,
        words: Column | None = None,
    ) -> Self:
        """Start afresh but for tags' rules, and cluster as `tagsim cluster` does. `y` is unused."""
        parts = list(batches(X, ids, times, 0, words))
        if not parts:
            raise ValueError("expected at least one document")
        rules = self._running.learner.curation.rules
        self._start(learner := Learner(self._wanted_options().covering(sum(map(len, parts)))))
        learner.curate(Curation(rules=rules))
        for documents in parts:
            self._running.feed(documents)
        self.refit()
        self.labels_ = np.concatenate([learner.predict(part.content).clusters for part in parts])
        learner.move(np.concatenate([part.keys for part in parts]), self.labels_)
        return self

    def partial_fit(
        self,
        X: Column,
        y: object = None,
        *,
        ids: Column | None = None,
        times: Column | None = None,
        words: Column | None = None,
    ) -> Self:
        """Go on learning, as `learn_many` does."""
        listed, words = list(values(X)), _listed(words)
        self.learn_many(listed, ids=ids, times=times, words=words)
        self.labels_ = self._running.learner.predict(content_of(listed, words)).clusters
        return self

    def predict(self, X: Column, *, words: Column | None = None) -> Ints:
        """The cluster of each document, or -1."""
        return self._fitted().predict(content_of(X, words)).clusters

    def fit_predict(self, X: Column, y: object = None, **columns: Column | None) -> Ints:
        return self.fit(X, **columns).labels_

    def transform(self, X: Column, *, words: Column | None = None) -> Any:
        """Each document's smoothed vector: of length 1 under cosine, and 0 without a known tag."""
        return self._as_output(self._vectors(X, words), X)

    def fit_transform(
        self, X: Column, y: object = None, *, words: Column | None = None, **columns: Column | None
    ) -> Any:
        listed, words = list(values(X)), _listed(words)
        self.fit(listed, words=words, **columns)
        return self._as_output(self._vectors(listed, words), X)

    def set_output(
        self, *, transform: Literal["default", "pandas", "polars"] | None = None
    ) -> Self:
        """Have `transform` give a data frame of this library, or by default an array."""
        if transform not in (None, "default", "pandas", "polars"):
            raise ValueError(f"transform must be default, pandas or polars, got {transform!r}")
        if transform:
            self._sklearn_output_config = {"transform": transform}  # `clone` copies this name.
        return self

    def score(self, X: Column, y: object = None, *, words: Column | None = None) -> float:
        """The mean cosine between documents and their centres. Like inertia, it favours large k."""
        return float(self._fitted().predict(content_of(X, words)).similarities.mean())

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        width = self._fitted().model.vectors.shape[1]
        return np.array([f"tagsetkmeans{column}" for column in range(width)], object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._has_learned()

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type="clusterer",
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True, allow_nan=True),
        )

    def _vectors(self, X: Column, words: Column | None) -> Floats:
        points = self._fitted().current().points(content_of(X, words))
        return unit(points) if self.options.metric == "cosine" else points

    def _as_output(self, vectors: Floats, X: Any) -> Any:
        library = vars(self).get("_sklearn_output_config", {}).get("transform", "default")
        if library == "default":
            return vectors
        frame, names = import_module(library).DataFrame, self.get_feature_names_out().tolist()
        if library == "polars":
            return frame(vectors, schema=names, orient="row")
        return frame(vectors, index=X.index if hasattr(X, "iloc") else None, columns=names)

    def _fitted(self) -> Learner:
        if not self._has_learned():
            # It is a ValueError, and a program that catches it by name has imported it.
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", ValueError)
            raise error("This TagSetKMeans is not fitted yet. Call `fit` first.")
        return self._running.flushed()


def _listed(column: Column | None) -> list[Any] | None:
    return None if column is None else list(values(column))
