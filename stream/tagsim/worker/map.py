"""Where each cluster lies, and which are its nearest."""

import asyncio
from dataclasses import dataclass

import numpy as np

from tagsim.worker.layout import Layout, arrange, similarities
from tagsim_core.model import Model

# The layout's cost grows with the square of this, and no screen shows more.
MAX_PLACES = 800
NEAREST = 4
MIN_NEARNESS = 0.05


@dataclass(frozen=True)
class NearCluster:
    cluster: int
    similarity: float


@dataclass(frozen=True)
class Place:
    """A point in the unit square. Only nearness means anything: the axes do not."""

    cluster: int
    x: float
    y: float
    near: list[NearCluster]


@dataclass(frozen=True)
class ClusterMap:
    """The places of a model's heaviest clusters."""

    model: int
    places: list[Place]


class MapCache:
    """Draws a map when the clusters have changed, and only when someone asks."""

    def __init__(self) -> None:
        self._drawing = asyncio.Lock()
        self._layout: Layout | None = None
        self._map, self._drawn = ClusterMap(0, []), (0, 0)

    async def of(self, model: Model) -> ClusterMap:
        async with self._drawing:
            # Clusters are also founded between two models.
            if self._drawn != (drawn := (model.number, len(model.ids))):
                self._map, self._drawn = await asyncio.to_thread(self._draw, model), drawn
        return self._map

    def _draw(self, model: Model) -> ClusterMap:
        rows = np.sort(np.argsort(-model.clusters.masses, kind="stable")[:MAX_PLACES])
        ids, cosines = model.ids[rows], similarities(model.centres[rows])
        self._layout = arrange(ids, cosines, self._layout)
        places = []
        for id, (x, y), row in zip(ids, self._layout.in_unit_square(), cosines, strict=True):
            near = [
                NearCluster(int(ids[other]), round(float(row[other]), 4))
                for other in np.argsort(-row)[:NEAREST]
                if row[other] >= MIN_NEARNESS
            ]
            places.append(Place(int(id), round(float(x), 4), round(float(y), 4), near))
        return ClusterMap(model.number, places)
