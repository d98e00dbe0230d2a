"""The map's places, from made-up centres."""

import numpy as np
import pytest

from tagsim.worker.layout import arrange, similarities


def families(count, each):
    rng = np.random.default_rng(0)
    family = np.repeat(np.arange(count), each)
    centres = rng.normal(size=(count, 40))[family] + 0.7 * rng.normal(size=(len(family), 40))
    return family, centres.astype(np.float32)


def layout_of(centres, ids=None, before=None):
    ids = np.arange(len(centres)) if ids is None else ids
    return arrange(ids, similarities(centres), before)


@pytest.mark.parametrize(("count", "each"), [(4, 4), (10, 20)])
def test_alike_clusters_lie_together(count, each):
    family, centres = families(count, each)
    places = layout_of(centres).in_unit_square()
    distances = np.linalg.norm(places[:, None] - places, axis=2) + 9 * np.eye(len(places))
    assert np.mean(family[distances.argmin(axis=1)] == family) > 0.9


@pytest.mark.parametrize(("count", "each"), [(4, 5), (8, 15)])
def test_the_map_is_steady_while_clusters_come_go_and_drift(count, each):
    family, centres = families(count, each)
    rng, everyone = np.random.default_rng(1), np.arange(len(centres))
    layout = layout_of(centres[everyone % 10 != 0], everyone[everyone % 10 != 0])
    for absent in range(1, 10):
        centres += 0.1 * rng.normal(size=centres.shape)
        ids, before = everyone[everyone % 10 != absent], layout
        layout = layout_of(centres[ids], ids, before)
        _, old, new = np.intersect1d(before.ids, ids, return_indices=True)
        moves = np.linalg.norm(layout.in_unit_square()[new] - before.in_unit_square()[old], axis=1)
        assert np.median(moves) < 0.08
        for newcomer in np.flatnonzero(~np.isin(ids, before.ids)):
            distances = np.linalg.norm(layout.points[new] - layout.points[newcomer], axis=1)
            assert family[ids[new[distances.argmin()]]] == family[ids[newcomer]]


@pytest.mark.parametrize("count", [0, 1, 2, 3, 30])
@pytest.mark.parametrize("make", [np.zeros, np.ones, lambda shape: np.eye(*shape)])
def test_degenerate_centres_get_places_of_their_own(count, make):
    centres = make((count, 30)).astype(np.float32)
    places = layout_of(centres, before=layout_of(centres)).in_unit_square()
    assert ((places >= 0) & (places <= 1)).all()
    assert len(np.unique(places, axis=0)) == count
