"""Small copies of a space's vectors, for the questions that compare one direction with all."""

from functools import cached_property
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from tagsim_core.arrays import Floats
from tagsim_core.embedding.space import TagSpace
from tagsim_core.kernels.sketches import SKETCH_WIDTH, byte_products

_SCALE = 127
_made: WeakKeyDictionary[TagSpace, "CoarseVectors"] = WeakKeyDictionary()
_lock = Lock()


class CoarseVectors:
    """Made at the first question, and kept for as long as the space is. For any thread."""

    def __init__(self, vectors: Floats) -> None:
        self._vectors, self._codes = vectors, np.empty(vectors.shape, np.int8)
        for start in range(0, len(vectors), 1024):
            part = slice(start, start + 1024)
            self._codes[part] = np.rint(vectors[part] * _SCALE)
        axes = np.random.default_rng(0).normal(size=(vectors.shape[1], SKETCH_WIDTH))
        axes[:, 0] = 0
        self._axes = (axes / np.sqrt(SKETCH_WIDTH - 1)).astype(np.float32)

    @staticmethod
    def of(space: TagSpace) -> "CoarseVectors":
        with _lock:
            if space not in _made:
                _made[space] = CoarseVectors(space.vectors)
            return _made[space]

    def cosines(self, target: Floats) -> Floats:
        """Each tag's with a unit vector, to about 0.002. It reads a quarter of the bytes."""
        return byte_products(self._codes, target / _SCALE)

    def basis(self, target: Floats) -> Floats:
        """A sketch's axes, as columns: the target, and random ones at right angles to it."""
        basis: Floats = self._axes + np.outer(target, self._tilt(target))
        return basis

    def sketches(self, target: Floats) -> Floats:
        """About `vectors @ basis(target)`."""
        sketches: Floats = np.dot(self.cosines(target)[:, None], self._tilt(target)[None])
        sketches += self._projected
        return sketches

    @cached_property
    def _projected(self) -> Floats:
        projected: Floats = self._vectors @ self._axes
        return projected

    def _tilt(self, target: Floats) -> Floats:
        return np.append(np.float32(1), -target @ self._axes[:, 1:])
