import numpy as np
import pytest
from scipy.sparse import csr_array

from tagsim_core import modified_cholesky
from tagsim_core.embedding.cholesky import inverse_factor
from tagsim_core.embedding.diffusion import factored
from tagsim_core.embedding.smoothing import paper_vectors
from tagsim_core.kernels.geometry import unit
from tagsim_core.tagsets import TagSets
from tagsim_core.tuning import Smoothing
from tests.support.topics import Stream, planted


def plain_reading(matrix):
    """The paper's second figure, one element at a time."""
    size = len(matrix)
    factor = np.zeros((size, size))
    for i in range(size):
        for j in range(i, size):
            x = matrix[i, j] - sum(factor[j, k] * factor[i, k] for k in range(i))
            if i == j and x <= 1e-9:
                factor[i, :] = factor[:, i] = 0
                break
            factor[j, i] = np.sqrt(x) if i == j else x / factor[i, i]
    return factor


def jaccard_matrix(kind, size=90):
    held = np.random.default_rng(1).random((400, size)) < 0.15
    if kind == "singular":
        held[:, [5, 40, 80]] = held[:, [2, 2, 70]]
    if kind == "indefinite":
        held[:, 1::3] |= held[:, ::3]
        held[:, 2::3] = held[:, 1::3] | (held[:, 2::3] & held[::-1, ::3])
    both = held.T.astype(float) @ held
    matrix = both / (both.diagonal() + both.diagonal()[:, None] - both)
    return np.where(matrix < 0.51, 0, matrix) if kind == "indefinite" else matrix


@pytest.mark.parametrize(("kind", "sign"), [("definite", 1), ("singular", 0), ("indefinite", -1)])
def test_the_factor_equals_a_plain_reading_of_the_paper(kind, sign):
    matrix = jaccard_matrix(kind)
    assert np.sign(np.linalg.eigvalsh(matrix)[0].round(9)) == sign
    factor = modified_cholesky(matrix)
    np.testing.assert_allclose(factor, plain_reading(matrix), atol=1e-8)
    assert factor.diagonal().all() == (kind == "definite")


@pytest.mark.parametrize("matrix", [[1, 2], [[1, 2, 3], [4, 5, 6]], [[np.nan]]])
def test_only_a_finite_square_matrix_is_factored(matrix):
    with pytest.raises(ValueError, match="expected a"):
        modified_cholesky(matrix)


def test_a_zeroed_tag_takes_the_vector_of_its_most_similar_tag():
    vectors, rank = paper_vectors(jaccard_matrix("singular"))
    assert rank == 87
    np.testing.assert_array_equal(vectors[[5, 40, 80]], vectors[[2, 2, 70]])


def cosine(model, first, second):
    left, right = model.vectors[model.space.vocabulary.find([first, second])]
    return left @ right


def test_only_implicit_smoothing_relates_the_tags_of_the_papers_example():
    streams = {name: Stream(smoothing=name) for name in ("paper", "implicit")}
    for stream in streams.values():
        stream.feed([["t0", "t1", "t2"], ["t0", "t1", "t3"]])
    paper, implicit = streams["paper"].model, streams["implicit"].model
    assert cosine(paper, "t2", "t3") == pytest.approx(0, abs=1e-6)
    assert cosine(paper, "t0", "t2") == pytest.approx(0.5)
    assert (paper.space.rank, paper.space.dropped_pivots) == (3, 1)
    assert cosine(implicit, "t2", "t3") > 0.5


def test_a_full_sketch_gives_the_fourth_power_exactly():
    walk = jaccard_matrix("definite", 30) / 4
    factor = factored(csr_array(walk), np.eye(30, dtype=np.float32))
    np.testing.assert_allclose(factor @ factor.T, np.linalg.matrix_power(walk, 4), atol=1e-6)


@pytest.mark.parametrize("smoothing", ["implicit", "paper"])
def test_similarities_stay_in_range_when_pairs_are_pruned(smoothing):
    stream = Stream(k=5, smoothing=smoothing, max_pairs=150)
    tag_sets, _ = planted(5, 2000, noise=0.3)
    stream.feed(tag_sets)
    assert stream.learner.corpus.counts.pair_total <= 150
    vectors = stream.model.vectors
    np.testing.assert_allclose(vectors, unit(vectors), atol=1e-5)
    similarities = stream.learner.predict(TagSets.of(tag_sets)).similarities
    assert 0.3 < similarities.mean() <= similarities.max() <= 1


def test_tags_beyond_the_core_lie_among_their_companions():
    tag_sets, labels = planted(2, Smoothing.core_tags + 1000, noise=0)
    stream = Stream(k=2)
    stream.feed([[*tags, f"rare{index}"] for index, tags in enumerate(tag_sets)])
    model = stream.refit()
    alone = model.predict(TagSets.of([[f"rare{index}"] for index in range(len(labels))]))
    np.testing.assert_array_equal(alone.clusters, stream.predict(tag_sets))


def test_spellings_of_one_event_are_related_and_share_a_cluster():
    names = ["#SOTU", "#SOTU2023", "#StateOfTheUnion"]
    company = ["congress", "speech", "president", "politics"]
    speeches = [[names[n % 3], company[n % 4], company[n // 4 % 4]] for n in range(90)]
    stream = Stream()
    stream.feed(planted(4, 800)[0] + speeches)
    assert cosine(stream.model, "sotu", "stateoftheunion") > 0.9
    assert cosine(stream.model, "sotu", "t0.0") < 0.1
    (cluster,) = set(stream.predict([[name] for name in names]))
    assert cluster >= 0


@pytest.mark.parametrize(("kind", "rank"), [("definite", 90), ("singular", 87)])
def test_the_inverse_factor_has_a_column_for_each_pivot(kind, rank):
    matrix = jaccard_matrix(kind)
    inverse = inverse_factor(matrix, 1e-10)
    np.testing.assert_allclose(inverse.T @ matrix @ inverse, np.eye(rank), atol=1e-9)
