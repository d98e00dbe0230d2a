import random
from collections import Counter
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from tagsim_core.corpus import counts
from tagsim_core.corpus.corpus import Corpus
from tagsim_core.corpus.counts import MAX_PAIRED_TAGS
from tagsim_core.corpus.vocabulary import MAX_MET, MAX_VARIANT_BYTES, Vocabulary
from tagsim_core.kernels.tag_keys import tag_keys
from tagsim_core.options import HalfLife, Options
from tagsim_core.spelling import tag_key
from tagsim_core.tagsets import TagSets
from tagsim_core.texts import Texts
from tests.support.documents import all_pairs, batch_of

EXACT = Options(half_life=None)


def tag_counts(corpus):
    found = zip(corpus.vocabulary.spellings, corpus.counts.tags, strict=True)
    return {tag: count for tag, count in found if count >= counts.FADED}


def pair_counts(corpus):
    pairs, names = all_pairs(corpus).tocoo(), corpus.vocabulary.spellings
    found = zip(pairs.row, pairs.col, pairs.data, strict=True)
    return {(names[i], names[j]): count for i, j, count in found if i != j}


def random_history(seed, length=600, ids=150, tags=25):
    rng = random.Random(seed)
    names = [f"t{number}" for number in range(tags)]
    return [
        (rng.randrange(ids), None if rng.random() < 0.15 else rng.sample(names, rng.randint(0, 5)))
        for _ in range(length)
    ]


def feed(corpus, history, seed=0):
    rng, start = random.Random(seed), 0
    while start < len(history):
        stop = start + rng.choice([0, 1, 7, 90])
        corpus.add(batch_of(history[start:stop]).documents)
        if rng.random() < 0.3:
            corpus.counts.pairs()
        start = stop
    return corpus


def recount(history, half_life=np.inf):
    latest, now = {}, 0
    for id, tags in history:
        now += tags is not None and latest.get(id, (0, None))[1] is None
        latest[id] = now, tags
    singles, pairs = Counter(), Counter()
    for place, tags in latest.values():
        weight = 2 ** ((place - now) / half_life)
        singles.update(dict.fromkeys(tags or [], weight))
        pairs.update(dict.fromkeys(permutations(tags or [], 2), weight))
    return singles, pairs, sum(tags is not None for _, tags in latest.values())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("half_life", [None, 200])
def test_incremental_counts_equal_a_recount(seed, half_life):
    history = random_history(seed)
    corpus = feed(Corpus(Options(half_life=half_life and HalfLife(half_life))), history, seed)
    singles, pairs, documents = recount(history, half_life or np.inf)
    assert tag_counts(corpus) == pytest.approx(singles)
    assert pair_counts(corpus) == pytest.approx(pairs)
    assert corpus.documents == documents


def test_counts_hold_when_products_are_split_and_forced(monkeypatch):
    monkeypatch.setattr(counts, "MAX_PRODUCT_PAIRS", 50)
    monkeypatch.setattr(counts, "MAX_WAITING_PAIRS", 400)
    history = random_history(1)
    assert pair_counts(feed(Corpus(EXACT), history)) == recount(history)[1]


def test_edits_hold_across_compaction_and_restoring():
    history, options = random_history(3, 3000), Options(half_life=None, max_documents=150)
    corpus = Corpus.restored(options, feed(Corpus(options), history[:1500]).freeze()())
    feed(corpus, history[1500:])
    assert (tag_counts(corpus), pair_counts(corpus), corpus.documents) == recount(history)


def test_an_id_older_than_the_memory_is_a_new_document():
    corpus = Corpus(Options(half_life=None, max_documents=10))
    feed(corpus, [(id, ["old"]) for id in range(200)])
    feed(corpus, [(199, ["new"]), (0, ["new"])])
    assert tag_counts(corpus) == {"old": 199, "new": 2}


def test_frozen_pairs_ignore_later_documents():
    corpus = feed(Corpus(EXACT), [(1, ["a", "b"])])
    frozen = corpus.counts.pairs()
    feed(corpus, [(2, ["a", "b", "c"])])
    assert pair_counts(corpus)["a", "b"] == 2
    assert frozen.triangle()[1, 0] == 1


def test_caps_evict_the_weakest_and_let_new_tags_in():
    corpus = Corpus(Options(half_life=None, max_tags=100, max_pairs=50))
    for id in range(1000):
        corpus.add(batch_of([(id, ["bread", "yeast", f"rare{id}"])]).documents)
    pairs = pair_counts(corpus)
    assert len(corpus.vocabulary) <= 101
    assert len(pairs) <= 100
    assert pairs["bread", "yeast"] == 1000
    assert pairs["bread", "rare999"] == pairs["rare999", "bread"] == 1


def test_deleting_after_eviction_takes_back_only_what_still_counts():
    corpus = Corpus(Options(half_life=None, max_tags=20))
    for id in range(100):
        corpus.add(batch_of([(id, ["bread", f"rare{id}"])]).documents)
    feed(corpus, [("again", ["bread", "rare0"]), *((id, None) for id in range(100))])
    assert tag_counts(corpus) == {"bread": 1, "rare0": 1}
    assert pair_counts(corpus) == {("bread", "rare0"): 1, ("rare0", "bread"): 1}


def test_a_very_long_document_pairs_only_its_first_tags_and_takes_those_back():
    corpus = Corpus(Options(half_life=None, max_tags=4000))
    feed(corpus, [(1, [f"t{n}" for n in range(3000)])])
    assert len(tag_counts(corpus)) == 3000
    assert len(pair_counts(corpus)) == MAX_PAIRED_TAGS * (MAX_PAIRED_TAGS - 1)
    # The pair that stays lies just past the paired tags, which the eviction then removes.
    late = [f"t{MAX_PAIRED_TAGS}", f"t{MAX_PAIRED_TAGS + 1}"]
    for history in [(2, late)], [(3, [f"u{n}" for n in range(2000)])], [(1, None), (3, None)]:
        corpus.add(batch_of(history).documents)
    assert pair_counts(corpus) == {tuple(late): 1, tuple(late[::-1]): 1}


def test_sampled_pairs_estimate_the_count_and_are_taken_back_exactly():
    corpus = Corpus(EXACT)
    corpus.add(batch_of([(id, ["a", "b"]) for id in range(4000)]).documents, pair_share=0.25)
    assert tag_counts(corpus) == {"a": 4000, "b": 4000}
    assert pair_counts(corpus)["a", "b"] == pytest.approx(4000, rel=0.1)
    feed(corpus, [(id, None) for id in range(4000)])
    assert pair_counts(corpus) == {}


def test_sizes_follow_edits_and_deletions():
    corpus = Corpus(EXACT)
    first = corpus.add(batch_of([(1, ["a"]), (2, ["a"]), (3, ["b"]), (3, ["b"])]).documents)
    corpus.record(first.rows, np.array([0, 0, 2, 2]))
    second = corpus.add(batch_of([(1, ["b"]), (2, None)]).documents)
    corpus.record(second.rows, np.array([2, -1]))
    assert corpus.sizes.tolist() == [0, 0, 2]


def timed(corpus, tag, times):
    history = [(f"{tag}{n}", [tag, "both"]) for n in range(len(times))]
    corpus.add(batch_of(history, times).documents)


@pytest.mark.parametrize("wild", [1e18, -1e18, np.inf, np.nan])
@pytest.mark.parametrize("place", [0, 50, 99])
def test_a_wild_timestamp_changes_nothing(wild, place):
    corpus = Corpus(Options(half_life=HalfLife(3600, "seconds")))
    times = np.full(100, 1e9)
    times[place] = wild
    timed(corpus, "early", times)
    assert tag_counts(corpus)["early"] == 100
    timed(corpus, "late", np.full(100, 1e9 + 3600))
    assert tag_counts(corpus)["early"] == pytest.approx(50)


def test_a_gap_of_a_year_leaves_finite_counts_and_drops_the_faded():
    corpus = Corpus(Options(half_life=HalfLife(60, "seconds")))
    timed(corpus, "early", np.full(100, 1e9))
    timed(corpus, "late", np.full(100, 1e9 + 365 * 86400))
    assert tag_counts(corpus).keys() == {"late", "both"}
    assert pair_counts(corpus).keys() == {("late", "both"), ("both", "late")}


def test_jaccard_of_the_papers_example():
    corpus = feed(Corpus(EXACT), [(0, ["t0", "t1", "t2"]), (1, ["t0", "t1", "t3"])])
    matrix = counts.jaccard(corpus.counts.tags, all_pairs(corpus))
    assert matrix.toarray().tolist() == [
        [1, 1, 0.5, 0.5],
        [1, 1, 0.5, 0.5],
        [0.5, 0.5, 1, 0],
        [0.5, 0.5, 0, 1],
    ]


def test_spellings_of_one_tag_count_once_under_the_first():
    corpus = feed(Corpus(EXACT), [(1, [" Fußball", "#FUSSBALL", "ｆｕｓｓｂａｌｌ", " ", "#"])])
    assert tag_counts(corpus) == {"Fußball": 1}


def test_accents_and_punctuation_keep_tags_apart():
    assert Vocabulary().add(["Zähler", "Zahler", "c", "c#", "c++"]).tolist() == [0, 1, 2, 3, 4]


def test_long_lookups_agree_with_short_ones_as_the_vocabulary_grows():
    vocabulary, rng = Vocabulary(), random.Random(0)
    for size in (300, 1000, 9000):
        spellings = [rng.choice(["t", "T", "#t"]) + str(rng.randrange(size)) for _ in range(size)]
        assert vocabulary.find(spellings).tolist() == [vocabulary.find([s])[0] for s in spellings]
        vocabulary.add(spellings)


def test_a_vocabulary_and_the_one_kept_from_it_go_their_own_ways():
    spellings, shouted = [f"t{n}" for n in range(300)], [f"T{n}" for n in range(300)]
    whole = Vocabulary(spellings)
    whole.find(shouted)
    new_ids = np.array([n // 2 if n % 2 else -1 for n in range(300)], np.int32)
    kept = whole.keeping(new_ids)
    assert list(kept.spellings) == spellings[1::2]
    assert kept.find(shouted).tolist() == kept.find(spellings).tolist() == new_ids.tolist()
    assert kept.add(shouted)[::2].tolist() == list(range(150, 300))
    assert whole.find(shouted).tolist() == list(range(300))


def test_endless_spellings_of_few_tags_take_bounded_memory():
    vocabulary = Vocabulary(["bread"])
    for number in range(2 * MAX_MET):
        assert vocabulary.find(["BREAD", str(number)]).tolist() == [0, -1]
    assert len(vocabulary._met) < 1.1 * MAX_MET
    for length in range(1900):
        spellings = ["#" * length + end for end in ("Bread", "BREAD", "bread", "")]
        assert vocabulary.add(spellings).tolist() == [0, 0, 0, -1]
    assert vocabulary._variants.size < 1.1 * MAX_VARIANT_BYTES


# With what folds, composes, expands, is stripped, or could pass for a separator.
CHARACTERS = [
    *"aZiI1 #\t\x1c\0=Ééßİıǰ中ＡΣς\uff03\u3000\u00a8\u0307\u0301\u0338\u0345\u1100\u1161\u11a8",
    *"\ud800😀\ufdfa",
]


@pytest.mark.parametrize("rare", ["", "\n", "\x85", "\u1680", "\u2028", "\u2029"])
def test_the_keys_of_a_batch_are_those_of_each_tag(rare):
    rng = random.Random(0)
    spellings = ["".join(rng.choices([*CHARACTERS, rare], k=n % 7)) for n in range(20_000)]
    spellings += [text * n for text in ("A", "\ufdfa", " #É") for n in (33, 101, 2001)]
    assert list(tag_keys(Texts.of(spellings))) == list(map(tag_key, spellings))


def test_every_character_has_the_same_key_in_a_batch():
    points = set(map(chr, range(0x20000))) - set("\n\x85\u1680\u2028\u2029")
    spellings = [f"{point}A{point}" for point in sorted(points)]
    assert list(tag_keys(Texts.of(spellings))) == list(map(tag_key, spellings))


def test_a_vocabulary_numbers_as_a_dict_does_through_evictions():
    rng, vocabulary, firsts = random.Random(0), Vocabulary(), {}
    for size in (5, 400, 3000, 20, 3000):
        starts = rng.choices(["t", " #T", "Ü\n", "ü\n", "longer than a word "], k=size)
        spellings = [*(f"{start}{rng.randrange(size)}" for start in starts), " # "]
        for spelling in spellings[:-1]:
            firsts.setdefault(tag_key(spelling), spelling.strip())
        ids = {key: id for id, key in enumerate(firsts)}
        assert vocabulary.add(spellings).tolist() == [ids.get(tag_key(s), -1) for s in spellings]
        assert list(vocabulary.spellings) == list(firsts.values())
        for part in ("", "1", "Ü", "word 2", "absent"):
            expected = [id for key, id in ids.items() if tag_key(part) in key]
            assert vocabulary.containing(part).tolist() == expected
        counts = np.array(rng.choices(range(4), k=len(ids)), float)
        kept, new_ids = vocabulary.best(counts, counts >= 0, len(ids))
        assert set(kept) == set(np.argsort(counts, kind="stable")[::-1][: len(ids) * 3 // 4])
        firsts = {key: first for key, first in firsts.items() if new_ids[ids[key]] >= 0}
        vocabulary = vocabulary.keeping(new_ids)


def test_every_key_is_its_own_key():
    keys = [tag_key(f"#{chr(point)}#a") for point in range(0x3100)]
    assert [tag_key(key) for key in keys] == keys


def test_taking_and_joining_give_what_building_gives():
    sets = [["b", "a"], [], ["c", "a", "c"], ["d"]]
    for built in [
        TagSets.joined([TagSets.of(sets[:1]), TagSets.of([]), TagSets.of(sets[1:])]),
        TagSets.of([["d", "x"], *sets]).take(np.arange(1, 5)),
    ]:
        assert list(built.spellings) == ["b", "a", "c", "d"]
        assert [built[index] for index in range(len(built))] == sets


def test_deleting_an_author_deletes_only_that_authors_earlier_documents():
    def add(corpus, history, authors):
        corpus.add(replace(batch_of(history).documents, authors=np.array(authors, np.uint64)))

    corpus = Corpus(EXACT)
    add(corpus, [(1, ["a"]), (2, ["b"]), (3, ["none"]), (4, ["c"])], [7, 8, 0, 9])
    corpus = Corpus.restored(EXACT, corpus.freeze()())
    history = [(5, ["a"]), ("7", None), (6, ["back"]), (1, None), (99, None), ("9", None)]
    add(corpus, history, [7, 7, 7, 0, 0, 9])
    assert (tag_counts(corpus), corpus.documents) == ({"b": 1, "none": 1, "back": 1}, 3)


def test_long_tags_are_evicted_by_their_size():
    corpus = Corpus(Options(half_life=None, max_tags=1000))
    for id in range(900):
        corpus.add(batch_of([(id, ["bread", f"{id:0500}"])]).documents)
    assert sum(map(len, corpus.vocabulary.spellings)) <= 150 * 1000
    assert tag_counts(corpus)["bread"] == 900


def test_a_copy_of_the_state_has_no_tag_that_only_removed_documents_held():
    corpus = Corpus(Options(half_life=HalfLife(1)))
    feed(corpus, [("old", ["faded"]), *((n, ["bread"]) for n in range(30))])
    feed(corpus, [("a", ["bread", "deleted"]), ("b", ["edited"]), ("a", None), ("b", ["yeast"])])
    restored = Corpus.restored(corpus.options, corpus.freeze()())
    assert list(restored.vocabulary.spellings) == ["faded", "bread", "", "", "yeast"]
    assert restored.vocabulary.add(["", "deleted", "yeast"]).tolist() == [-1, 5, 4]


def test_one_batch_cannot_add_tags_without_bound(monkeypatch):
    monkeypatch.setattr("tagsim_core.corpus.vocabulary.MAX_NEW_TAGS", 200)
    corpus = Corpus(EXACT)
    corpus.add(batch_of([("first", ["bread"])]).documents)
    corpus.add(batch_of([(n, [f"t{n}", "BREAD"]) for n in range(1000)]).documents)
    assert (len(corpus.vocabulary), tag_counts(corpus)["bread"]) == (201, 1001)
    feed(corpus, [(n, None) for n in range(1000)])
    assert tag_counts(corpus) == {"bread": 1}


def test_a_key_is_never_many_times_longer_than_the_longest_tag():
    key = tag_key("\ufdfa" * 500)
    assert len(key) <= 2000
    assert tag_key(key) == key
