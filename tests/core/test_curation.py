"""Names, pins, merges and rules, on a learner."""

import random
from dataclasses import replace

import numpy as np
import pytest

from tagsim_core import TagSetKMeans
from tagsim_core.curation.curation import Curation
from tagsim_core.curation.edits import Edit, Refused, edited, handled
from tagsim_core.learner import Learner
from tagsim_core.options import HalfLife, Options
from tagsim_core.queries.documents import Catalogue
from tagsim_core.queries.related import Neighbours
from tagsim_core.queries.stories import current_stories
from tagsim_core.queries.summary import summarise
from tagsim_core.refit import refit
from tagsim_core.revisions import Reviser
from tagsim_core.storage import codec
from tagsim_core.storage.records import CurationRecord
from tagsim_core.tagsets import TagSets
from tests.support.documents import batch_of, topical

TOPICS = "bread", "guitar", "python", "sail"


def feed(learner, documents, refits=True):
    batch = batch_of([(d["id"], d.get("tags")) for d in documents])
    learner.assign(learner.count(batch.documents))
    if refits:
        learner.adopt(refit(learner.evidence()))
    return learner


def trained(documents=None, **options):
    return feed(
        Learner(Options(**{"half_life": None} | options)), documents or topical(800, TOPICS)
    )


def edit(learner, action, *arguments, **fields):
    learner.curate(edited(learner.curation, Edit(action, *arguments, **fields), learner.model))
    if learner.outdated:
        learner.adopt(refit(learner.evidence()))
    assert not learner.outdated


def home(learner, topic):
    tags = [f"{topic}1", f"{topic}2"]
    (cluster,) = learner.predict(TagSets.of([tags])).clusters
    assert cluster == learner.predict_one(tags)
    return int(cluster)


def events(learner):
    return {(c.event, c.cluster, c.other) for c in learner.model.clusters.changes}


def counts(learner):
    tags, pairs = learner.corpus.ruled.counts()
    names, whole = learner.corpus.vocabulary.spellings, pairs.between(np.arange(len(tags))).tocoo()
    found = {names[tag]: tags[tag] for tag in np.flatnonzero(tags > 1e-3)}
    cells = zip(whole.row, whole.col, whole.data, strict=True)
    return found | {(names[i], names[j]): count for i, j, count in cells}


@pytest.mark.parametrize("seed", range(4))
def test_counts_under_rules_are_those_of_renamed_documents_and_come_back(seed):
    rng, half_life = random.Random(seed), [None, HalfLife(300)][seed % 2]
    rules = {"t0": "t1", "t1": "t2", "t3": None, "t4": "t3", "t5": "new", "t6": "new", "no": "t7"}
    final = {"t0": "t2", "t1": "t2", "t3": None, "t4": None, "t5": "new", "t6": "new"}
    documents = [
        {"id": f"d{rng.randrange(500)}", "tags": [f"t{t}" for t in rng.sample(range(12), 4)]}
        for _ in range(600)
    ]
    renamed = [d | {"tags": [n for t in d["tags"] if (n := final.get(t, t))]} for d in documents]

    def learned(documents, between=lambda _: None):
        learner = trained(documents[:300], half_life=half_life)
        between(learner)
        return feed(learner, documents[300:])

    learner = learned(
        documents, lambda one: [edit(one, "rule", tag=tag, alias=to) for tag, to in rules.items()]
    )
    learner = Learner.restored(learner.freeze()())
    assert counts(learner) == pytest.approx(counts(learned(renamed)), rel=1e-4)
    assert not set(final) & {*learner.model.tags, *learner.model.clusters.top_tags}
    for tag in rules:
        edit(learner, "unrule", tag=tag)
    assert counts(learner) == pytest.approx(counts(learned(documents)), rel=1e-4)


def test_queries_of_a_large_corpus_reuse_its_ruled_pairs_for_a_while(monkeypatch):
    monkeypatch.setattr("tagsim_core.corpus.ruled.MANY_RULED_PAIRS", 0)
    learner = trained()
    edit(learner, "rule", tag="bread1", alias="bread2")

    def after(count, start):
        new = [{"id": f"n{start + n}", "tags": ["bread1", "bread2", "new"]} for n in range(count)]
        feed(learner, new, refits=False)
        report = Neighbours.of(learner, learner.model).report("new", 1)
        assert report.count == start + count
        return [one.explicit for one in report.related if one.explicit]

    first = after(5, 0)
    assert after(5, 5) == pytest.approx(first, rel=0.1)
    assert after(20, 10) == [pytest.approx(30 / counts(learner)["bread2"], abs=1e-3)]


def test_rules_reach_labels_related_tags_stories_and_assigning():
    learner = trained()
    bread, before = home(learner, "bread"), learner.model.labels

    def shown():
        related = Neighbours.of(learner, learner.model).report("bread5", 20).related
        return [
            set(learner.model.clusters.top_tags),
            {one.tag for one in related},
            set(current_stories(learner).tags),
        ]

    first, second = sorted(set.intersection(*shown()))[:2]
    edit(learner, "rule", tag=first.upper())
    edit(learner, "rule", tag=second, alias="Loaf")
    assert all("Loaf" in tags and not {first, second} & tags for tags in shown())
    for model in learner, learner.model:
        found = model.predict(TagSets.of([[first], [second], ["loaf"]])).clusters
        assert found.tolist() == [-1, bread, bread]
    edit(learner, "unrule", tag=first)
    edit(learner, "unrule", tag=second)
    assert all("Loaf" not in tags and {first, second} <= tags for tags in shown())
    assert learner.model.labels == before


def test_rules_hold_while_tags_are_evicted_and_documents_forgotten():
    learner = trained(max_tags=200, max_documents=500)
    edit(learner, "rule", tag="bread1", alias="loaf")
    bread, held = home(learner, "bread"), counts(learner)["loaf"]
    for start in range(1000, 4000, 500):
        documents = topical(500, TOPICS, start)
        held += sum("bread1" in d["tags"] for d in documents)
        feed(learner, [d | {"tags": [*d["tags"], d["id"]]} for d in documents])
        assert learner.predict_one(["bread1"]) == learner.predict_one(["loaf"]) == bread
    assert counts(learner)["loaf"] == held
    edit(learner, "unrule", tag="bread1")
    assert counts(learner)["bread1"] == held


@pytest.mark.parametrize("options", [{}, {"k": 4}, {"k": 4, "metric": "euclidean"}])
def test_merged_clusters_stay_merged_until_that_is_undone(options):
    learner = trained(**options)
    bread, guitar, python, sail = (home(learner, topic) for topic in TOPICS)
    edit(learner, "describe", guitar, "Music")
    edit(learner, "merge", bread, into=guitar)
    assert events(learner) == {("merged", bread, guitar)}
    edit(learner, "merge", guitar, into=python)
    for start in range(1000, 4000, 1000):
        feed(learner, topical(1000, TOPICS, start))
        assert [home(learner, topic) for topic in TOPICS] == [python, python, python, sail]
        assert not events(learner)
    merged = summarise(learner.model, learner, {})[0]
    assert (merged.cluster, merged.name) == (python, None)
    assert merged.size + learner.corpus.sizes[sail] == 3000

    edit(learner, "unmerge", guitar)
    assert events(learner) == {("split", 4, python)}
    assert [home(learner, topic) for topic in TOPICS] == [4, 4, python, sail]
    assert learner.curation.names == {4: "Music"}
    edit(learner, "unmerge", bread)
    assert [home(learner, topic) for topic in TOPICS] == [5, 4, python, sail]
    assert not learner.curation.merges


def test_a_small_cluster_keeps_its_id_when_a_large_one_leaves_it_again():
    learner = trained(topical(3000, ["bread"] * 30 + ["python"] * 5 + ["guitar"]), k=3)
    bread, guitar = home(learner, "bread"), home(learner, "guitar")
    edit(learner, "describe", guitar, "Music")
    edit(learner, "merge", bread, into=guitar)
    feed(learner, topical(100, ["bread"], 3000))
    edit(learner, "unmerge", bread)
    assert events(learner) == {("split", 3, guitar)}
    feed(learner, topical(100, ["bread"], 3100))
    assert (home(learner, "guitar"), learner.curation.names) == (guitar, {guitar: "Music"})


def mixed(count, start, topics=("bread", "guitar")):
    rng, tags = random.Random(start), [f"{topic}{n}" for topic in topics for n in range(8)]
    return [{"id": f"d{n}", "tags": rng.sample(tags, 4)} for n in range(start, start + count)]


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("k", [None, 3])
def test_a_pinned_cluster_is_not_split(pinned, k):
    learner = trained(mixed(300, 0) + topical(600, TOPICS[2:], 300), k=k, half_life=HalfLife(500))
    both = home(learner, "bread")
    edit(learner, "describe", both, pinned=pinned)
    for start in range(1000, 9000, 1000):
        feed(learner, topical(1000, TOPICS[:2] * 10 + TOPICS[2:], start))
    assert (home(learner, "bread") == home(learner, "guitar") == both) == pinned
    assert not k or len(learner.model.ids) == k


@pytest.mark.parametrize("pins", [0, 1, 2])
def test_a_pinned_cluster_is_not_merged_and_takes_in_no_other(pins):
    learner = trained(half_life=HalfLife(300))
    ids = [home(learner, topic) for topic in TOPICS[:2]]
    for id in ids[:pins]:
        edit(learner, "describe", id, pinned=True)
    for start in range(1000, 9000, 1000):
        feed(learner, mixed(500, start) + topical(500, TOPICS[2:], start + 500))
    assert (set(ids) <= set(learner.model.ids)) == bool(pins)
    assert len(learner.model.ids) == 3 + bool(pins)


@pytest.mark.parametrize("k", [None, 4])
def test_a_pinned_cluster_outlasts_its_documents_and_takes_its_topic_back(k):
    learner = trained(k=k, half_life=HalfLife(300))
    bread, guitar = home(learner, "bread"), home(learner, "guitar")
    edit(learner, "describe", bread, "Baking", True)
    edit(learner, "describe", guitar, "Music")
    for start in range(1000, 8000, 1000):
        feed(learner, topical(1000, ["python", "sail", "tea"], start))
    assert learner.curation.names == {bread: "Baking"}
    assert "bread" in dict(zip(learner.model.ids, learner.model.labels, strict=True))[bread]
    feed(learner, topical(500, ["bread", "python", "sail", "tea"], 9000))
    assert home(learner, "bread") == bread
    assert len(learner.model.ids) == 4


def test_when_all_is_deleted_only_a_pinned_cluster_stays_without_its_tags():
    learner = trained()
    bread, guitar, python, _ = (home(learner, topic) for topic in TOPICS)
    edit(learner, "describe", bread, pinned=True)
    edit(learner, "merge", guitar, into=python)
    feed(learner, [{"id": f"d{n}"} for n in range(800)])
    assert (learner.model.ids.tolist(), learner.model.labels) == ([bread], [""])
    assert not learner.curation.merges
    assert not learner.outdated
    assert len(feed(learner, topical(300, start=1000)).model.ids) == 4


def test_a_young_cluster_can_be_merged_while_another_is_founded_during_the_undo():
    learner = trained()
    feed(learner, topical(30, ["tea"], 1000), refits=False)
    tea, bread = home(learner, "tea"), home(learner, "bread")
    assert [one.cluster for one in learner.model.clusters.young] == [tea]
    edit(learner, "describe", tea, "Tea")
    edit(learner, "merge", tea, into=bread)
    assert home(learner, "tea") == bread
    learner.curate(edited(learner.curation, Edit("unmerge", tea), learner.model))
    evidence = learner.evidence()
    feed(learner, topical(30, ["chess"], 2000), refits=False)
    learner.adopt(refit(evidence))
    assert (home(learner, "chess"), home(learner, "tea")) == (tea + 1, tea + 2)
    assert learner.curation.names == {tea + 2: "Tea"}


def test_refusals_say_why():
    learner = trained()
    feed(learner, [{"id": d["id"]} for d in topical(800, TOPICS) if d["label"] == "sail"])
    (retired,), (a, b, c) = np.flatnonzero(learner.model.successors < 0), learner.model.ids.tolist()
    edit(learner, "merge", a, into=b)
    edit(learner, "describe", c, pinned=True)
    edit(learner, "rule", tag="x", alias="y")
    edit(learner, "rule", tag="y", alias="z")
    learner.curate(learner.curation.with_options({"given": None}))
    for refused, kind, reason in [
        (Edit("describe", 99, "x"), "unknown", "no cluster"),
        (Edit("describe", retired, "x"), "retired", "retired"),
        (Edit("describe", a, "x"), "conflict", f"merged into {b}"),
        (Edit("describe", b, "x\x1b[2J"), "invalid", "control"),
        (Edit("describe", b, "x" * 201), "invalid", "200"),
        (Edit("merge", b, into=b), "invalid", "itself"),
        (Edit("merge", b, into=a), "conflict", f"merged into {b}"),
        (Edit("merge", b, into=retired), "retired", "retired"),
        (Edit("merge", c, into=b), "conflict", "pinned"),
        (Edit("unmerge", b), "unknown", "nobody has merged"),
        (Edit("rule", tag="Z", alias="#x"), "conflict", "is an alias of .z. already, so .* circle"),
        (Edit("rule", tag="js", alias="JS"), "invalid", "one tag"),
        (Edit("rule", tag="js", alias=" "), "invalid", "a tag is"),
        (Edit("rule", tag="#"), "invalid", "this is '#'"),
        (Edit("rule", tag="x" * 501), "invalid", "500"),
        (Edit("rule", tag="given", alias="x"), "conflict", "--ignore-tag"),
        (Edit("unrule", tag="given"), "conflict", "--ignore-tag"),
        (Edit("unrule", tag="z"), "unknown", "no rule"),
    ]:
        with pytest.raises(Refused, match=reason) as caught:
            edited(learner.curation, refused, learner.model)
        assert caught.value.kind == kind


def test_an_option_that_closes_a_circle_goes_before_a_stored_alias():
    learner = trained()
    edit(learner, "rule", tag="a", alias="b")
    edit(learner, "rule", tag="c", alias="a")
    assert learner.curation.with_options({"b": "a"}).tag_rules.names == {"b": "a", "c": "a"}


def test_an_edit_that_is_replayed_undoes_no_later_one():
    learner = trained()
    edits = [Edit("describe", 0, str(n), id=str(n), after=n) for n in range(300)]
    curation = learner.curation
    for one in edits + edits[:-1]:
        curation = handled(curation, one, learner.model)
    assert (curation.names, curation.edits) == ({0: "299"}, 300)


def test_the_library_offers_each_change_and_saves_them(tmp_path):
    model = TagSetKMeans()
    model.ignore_tag("bread0")
    model.fit([d["tags"] for d in topical(600)])
    sizes = sorted(cluster.size for cluster in model.clusters())
    bread, guitar, python = model.predict([["bread1"], ["guitar1"], ["python1"]])
    model.name_cluster(bread, "Baking")
    model.pin(python)
    model.merge(bread, into=guitar)
    model.alias_tag("snake", "python1")
    with pytest.raises(ValueError, match="pinned"):
        model.merge(python, into=guitar)
    model.save(tmp_path / "saved")
    model, corrections = TagSetKMeans.load(tmp_path / "saved"), model.corrections()
    assert model.corrections() == corrections
    assert model.predict([["bread0"], ["bread1"], ["snake"]]).tolist() == [-1, guitar, python]
    assert model.related("snake") == model.related("python1") != []
    assert model.transform([["snake"]]).any()
    model.restore_tag("bread0")
    assert model.unmerge(bread) == model.predict_one(["bread0"]) == 3
    assert sorted(cluster.size for cluster in model.clusters()) == sizes
    assert {(c.cluster, c.name, c.pinned) for c in model.clusters()} == {
        (3, "Baking", False),
        (guitar, None, False),
        (python, None, True),
    }


def revised(learner):
    """The cluster that each revised document has gone to."""
    reviser, moves = Reviser(learner), {}
    while reviser.remaining:
        if found := reviser.step(300):
            moves |= dict(zip(found.ids, found.found.clusters.tolist(), strict=True))
    return moves


def members(learner, cluster):
    page = Catalogue.of(learner).of_cluster(cluster, "typical", 10_000, None)
    return {one["id"]: one["similarity"] for one in page["documents"]}


def test_documents_follow_a_merge_without_revisions_and_its_undoing_with_them():
    learner = trained()
    revised(learner)
    bread, guitar = home(learner, "bread"), home(learner, "guitar")
    baking, music = members(learner, bread), members(learner, guitar)
    edit(learner, "merge", bread, into=guitar)
    assert revised(learner) == {}
    assert members(learner, guitar) == pytest.approx(baking | music, abs=0.01)
    edit(learner, "unmerge", bread)
    assert revised(learner) == dict.fromkeys(baking, 4)
    assert (members(learner, 4).keys(), members(learner, guitar).keys()) == (
        baking.keys(),
        music.keys(),
    )
    sizes = {one.cluster: one.size for one in summarise(learner.model, learner, {})}
    assert (sizes[4], sizes[guitar]) == (len(baking), len(music))


def test_close_calls_follow_an_undone_merge_even_after_a_restart():
    # Three clusters in one topic lie too close for the margin of a steady stream.
    learner = trained(topical(600, ["bread"]), k=3)
    learner.reassign()
    before = members(learner, 0).keys()
    edit(learner, "merge", 0, into=1)
    edit(learner, "unmerge", 0)
    learner = Learner.restored(replace(learner.freeze()(), curation=stored(learner.curation)))
    revised(learner)
    assert len(members(learner, 3).keys() & before) > 0.9 * len(before)
    assert not learner.curation.unrevised


def stored(curation):
    return codec.decode(bytes(codec.encode(curation, CurationRecord)), CurationRecord, Curation)


@pytest.mark.parametrize("alias", ["guitar1", None])
def test_documents_follow_a_rule_and_go_back_when_it_is_undone(alias):
    lone = [{"id": f"lone{n}", "tags": ["crumb"]} for n in range(5)]
    crumbs = [d | {"tags": [*d["tags"], "crumb"]} for d in topical(10, ["bread"], 800)]
    learner, ids = trained(topical(800, TOPICS) + crumbs + lone), [d["id"] for d in lone]
    revised(learner)
    bread, guitar = home(learner, "bread"), home(learner, "guitar")
    edit(learner, "rule", tag="crumb", alias=alias)
    moves = revised(learner)
    assert [moves[id] for id in ids] == [guitar if alias else -1] * 5
    assert not members(learner, bread).keys() & ids
    assert Catalogue.of(learner).document("lone0")["tags"] == ["crumb"]
    edit(learner, "unrule", tag="crumb")
    assert revised(learner) == dict.fromkeys(moves, bread)


def test_the_library_takes_one_string_for_a_tag_or_a_name():
    model = TagSetKMeans().fit([["a", "b"]] * 5)
    for method, *arguments in [
        (model.ignore_tag, ["a"]),
        (model.alias_tag, "a", None),
        (model.restore_tag, 5),
        (model.name_cluster, 0, 0),
    ]:
        with pytest.raises(TypeError, match="one string"):
            method(*arguments)
