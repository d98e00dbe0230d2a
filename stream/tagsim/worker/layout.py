"""Places clusters on a plane, so that alike ones are near: t-SNE, continued from the last map."""

from dataclasses import dataclass

import numpy as np

from tagsim_core.arrays import Floats, Ints
from tagsim_core.kernels.geometry import unit

NEIGHBOURS = 12
FIRST_STEPS = 300
LATER_STEPS = 60
# Attraction is this much stronger in the first third of a new map, which lets groups gather.
EXAGGERATION = 4
MOMENTUM = 0.8
# How hard a cluster is held to the place where people last saw it.
TETHER = 0.3


@dataclass(frozen=True)
class Layout:
    ids: Ints
    points: Floats

    def in_unit_square(self) -> Floats:
        """Half by value, which keeps the gaps, and half by rank, which fills the corners."""
        if len(self.ids) < 2:
            return np.full_like(self.points, 0.5)
        values = (self.points - self.points.min(axis=0)) / (np.ptp(self.points, axis=0) + 1e-9)
        ranks = self.points.argsort(axis=0).argsort(axis=0) / (len(self.ids) - 1)
        blend: Floats = (values + ranks) / 2
        return blend


def similarities(centres: Floats) -> Floats:
    """The cosine of each two centres, and less than any cosine for a centre and itself."""
    directions = unit(centres)
    cosines: Floats = directions @ directions.T
    np.fill_diagonal(cosines, -2)
    return cosines


def arrange(ids: Ints, cosines: Floats, before: Layout | None) -> Layout:
    """`ids` ascend. A map on which most of them are new starts afresh."""
    if len(ids) < 3:
        return Layout(ids, np.eye(len(ids), 2, dtype=np.float32))
    affinities = _affinities(cosines)
    known = np.isin(ids, before.ids if before else [])
    if before is None or known.sum() < max(len(ids) / 2, 3):
        points = _descend(_principal_plane(cosines), EXAGGERATION * affinities, FIRST_STEPS // 3)
        return Layout(ids, _descend(points, affinities, FIRST_STEPS))
    places = before.points[np.searchsorted(before.ids, ids[known])]
    points = places[cosines[:, known].argmax(axis=1)] + _jitter(len(ids))
    points[known] = places
    return Layout(ids, _descend(points, affinities, LATER_STEPS, TETHER * known[:, None]))


def _affinities(cosines: Floats) -> Floats:
    """Each cluster's pull on its nearest few: by rank, because cosines have no common scale."""
    count = len(cosines)
    ranks = (-cosines).argsort(axis=1).argsort(axis=1)
    reach = min(NEIGHBOURS, count - 1)
    pulls = np.where(ranks < reach, np.maximum(cosines, 0.01) / (1 + ranks), 0)
    pulls /= pulls.sum(axis=1, keepdims=True)
    return np.asarray((pulls + pulls.T) / 2, np.float32)


def _principal_plane(cosines: Floats) -> Floats:
    centred = np.where(cosines < -1.5, 1, cosines)
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(centred)[1][:, :-3:-1]
    # An eigenvector's sign is arbitrary, and would mirror the map from one worker to the next.
    axes *= np.where((axes**3).sum(axis=0) < 0, -1, 1)
    return np.asarray(axes + _jitter(len(axes)), np.float32)


def _jitter(count: int) -> Floats:
    """Points that coincide would never part."""
    return np.random.default_rng(0).normal(0, 0.01, (count, 2)).astype(np.float32)


def _descend(start: Floats, affinities: Floats, steps: int, tether: Floats | float = 0) -> Floats:
    points, velocity = start.copy(), np.zeros_like(start)
    for _ in range(steps):
        x, y = points.T
        closeness = 1 / (1 + (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
        np.fill_diagonal(closeness, 0)
        forces = (affinities - closeness * (len(points) / closeness.sum())) * closeness
        gradient = forces.sum(axis=1, keepdims=True) * points - forces @ points
        velocity *= MOMENTUM
        velocity -= (gradient + tether * (points - start)) / 2
        points += velocity
    return points
