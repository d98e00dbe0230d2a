"""Each kernel against the plain way to say the same thing."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_array

from tagsim_core.clustering.split_test import significance, tag_cosines
from tagsim_core.kernels import pair_matrix
from tagsim_core.kernels.geometry import row_maxima, unit
from tagsim_core.kernels.group_tags import GroupTags
from tagsim_core.kernels.incidence import incidence, runs
from tagsim_core.kernels.string_table import StringTable
from tagsim_core.kernels.sums import group_sums, make_unit, product, products
from tagsim_core.texts import Texts

seeds = pytest.mark.parametrize("seed", range(5))


def test_the_tests_check_the_bounds_of_arrays():
    with pytest.raises(IndexError):
        incidence(np.array([7]), np.array([0, 1]), 3)


def test_an_incidence_keeps_the_order_and_drops_repeats_and_negatives():
    matrix = incidence(np.array([2, -1, 0, 2, -1, 2, 2]), np.array([0, 4, 4, 5, 7]), 3)
    assert (matrix.indices.tolist(), matrix.indptr.tolist()) == ([2, 0, 2], [0, 2, 2, 2, 3])


def test_runs_are_chosen_and_cut():
    tags, bounds = runs(np.arange(10), np.array([0, 4, 4, 9, 10]), np.array([2, 1, 3, 2]), 3)
    assert (tags.tolist(), bounds.tolist()) == ([4, 5, 6, 9, 4, 5, 6], [0, 3, 3, 4, 7])


@seeds
def test_a_string_table_numbers_as_a_dict_does(seed):
    rng, table, numbers = random.Random(seed), StringTable(), {}
    for size in (0, 1, 30, 3000, 300):
        lengths = rng.choices([0, 1, 7, 8, 9, 15, 16, 17, 4200], k=size)
        # Long common starts, and differences in the last byte of a word or the first of the next.
        strings = [("a" * n + rng.choice(["", "\0", "ÿ", "\ud800", str(n % 7)])) for n in lengths]
        strings += [str(rng.randrange(size)) for _ in range(size)]
        expected = [numbers.setdefault(string, len(numbers)) for string in strings]
        assert table.number(Texts.of(strings)).tolist() == expected
        assert list(table.texts()) == list(numbers)


@seeds
def test_sums_are_matrix_products(seed):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(12, rng.integers(70)))
    matrix = rng.normal(size=(40, 12)) * (rng.random((40, 12)) < rng.random((40, 1)))
    assert product(csr_array(matrix), vectors) == pytest.approx(matrix @ vectors, abs=1e-5)
    groups, weights = rng.integers(-1, 4, 12), rng.random(12)
    members = (groups == np.arange(5)[:, None]) * weights
    assert group_sums(vectors, groups, weights, 5) == pytest.approx(members @ vectors, abs=1e-5)
    own = np.vecdot(vectors, vectors[groups]) * (groups >= 0)
    assert products(vectors, vectors, groups) == pytest.approx(own, abs=1e-4)
    vectors[0] = 0
    assert make_unit(vectors.astype(np.float32)) == pytest.approx(unit(vectors), abs=1e-6)


@pytest.mark.parametrize("width", [1, 3, 50, 300])
def test_a_rows_maximum_is_the_first_even_if_it_is_negative(width):
    rng = np.random.default_rng(width)
    numbers = (rng.integers(20, size=(60, width)) - np.arange(60)[:, None]) / 4
    places, maxima = row_maxima(numbers)
    assert places.tolist() == numbers.argmax(axis=1).tolist()
    assert maxima.tolist() == numbers.max(axis=1).tolist()


@seeds
def test_the_top_tags_of_groups_come_by_count_and_then_by_number(seed):
    rng = np.random.default_rng(seed)
    holds, groups = rng.random((30, 12)) < 0.15, rng.integers(-1, 4, 30)
    held = GroupTags(csr_array(holds), groups, 5)
    top = held.highest(held.sums(np.ones(30)), 6)
    table = held.table(top, np.ones(top.shape), 30)
    for group, members in enumerate(held.members):
        counts = holds[groups == group].sum(axis=0)
        tags = [tag for tag in np.argsort(-counts, kind="stable")[:6] if counts[tag]]
        assert held.tags[top[group][top[group] >= 0]].tolist() == tags
        assert (table[members, : len(tags)] == holds[groups == group][:, tags]).all()


@seeds
def test_two_sides_are_compared_by_the_documents_of_their_pair_alone(seed):
    rng = np.random.default_rng(seed)
    holds, sides = rng.random((80, 12)) < 0.3, rng.integers(-1, 4, 80)
    own, side = holds[sides // 2 == 1], sides[sides // 2 == 1, None] % 2
    first, second = ((own & (side == one)).sum(axis=0) for one in (0, 1))
    cosine = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    assert tag_cosines(csr_array(holds), sides, 3)[1:] == pytest.approx([cosine, 0])
    centred = own * (side - (own * side).sum() / own.sum())
    leans = own * (centred.sum(axis=0) - centred) / own.sum(axis=0)
    leans -= own * leans.sum() / own.sum()
    agreement = leans.sum(axis=1) ** 2 - (leans**2).sum(axis=1)
    score = agreement.sum() / np.linalg.norm(agreement)
    assert significance(csr_array(holds), sides, 3)[1:] == pytest.approx([score, 0])


@seeds
def test_a_triangle_holds_what_the_whole_product_does(seed):
    rng, counts, whole = np.random.default_rng(seed), csr_array((0, 0)), np.zeros((0, 0))
    for width in (3, 40, 40, 60):
        held = rng.random((50, width)) < rng.random((50, 1)) / 2
        # Whole numbers of both signs, so that sums pass through zero on their way.
        weights = rng.choice([-1.0, 1.0, 2.0], 50)
        counts = pair_matrix.with_documents(counts, 0.5, csr_array(held * 1.0), weights, 0.3)
        whole = np.pad(whole, (0, width - len(whole))) / 2 + held.T * weights @ held
        whole[(whole < 0.3) | np.eye(width, dtype=bool)] = 0
        assert np.array_equal(counts.toarray(), np.tril(whole))
        assert counts.nnz == np.count_nonzero(whole) // 2

    rows, columns = rng.permutation(60)[:25], np.append(rng.permutation(60)[:30], [-1, -1])
    expected = whole[np.ix_(rows, columns)] * (columns >= 0)
    assert np.array_equal(pair_matrix.between(counts, rows, columns).toarray(), expected)
    kept = np.sort(rows)
    assert np.array_equal(
        pair_matrix.among(counts, kept).toarray(), np.tril(whole[np.ix_(kept, kept)])
    )


def test_after_the_warmup_nothing_waits_for_the_compiler():
    script = """
import pickle
from numba.core.event import install_recorder
from tagsim_core.estimator import TagSetKMeans
from tagsim_core.learner import Learner
from tagsim_core.options import Options
from tagsim_core.refit import refit
from tagsim_core.warmup import warm_up
from tests.support.documents import batch_of

warm_up(stories=True)
sets = [[f"t{n % 7}", f"t{n % 7}.{n % 50}", f"rare{n}"] for n in range(6000)]
with install_recorder("numba:compiler_lock") as compiled:
    for settings in {}, {"k": 3, "metric": "euclidean"}, {"smoothing": "paper"}:
        model = pickle.loads(pickle.dumps(TagSetKMeans(**settings).learn_many(sets[:1500])))
        model.learn_many(sets[:500]).refit().predict_many(sets)
    learner = Learner(Options(max_tags=100, max_documents=1000))
    for start in range(0, 6000, 1000):
        edits = [(n % 700, tags) for n, tags in enumerate(sets[start : start + 1000])]
        batch = batch_of([*edits, ("long", list(map(str, range(200))))])
        learner.assign(learner.count(batch.documents))
        learner.adopt(refit(learner.evidence()))
assert not compiled.buffer
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_kernels_run_where_none_can_be_kept(tmp_path):
    (blocked := tmp_path / "a file").touch()
    nowhere = {
        "NUMBA_CACHE_DIR": str(blocked / "cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    script = """
from tagsim_core.tagsets import TagSets, np
assert TagSets.of([["a"], ["b"]]).take(np.array([1]))[0] == ["b"]
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | nowhere)
