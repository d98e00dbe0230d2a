import json
import random
from pathlib import Path

import pytest

from tagsim_core import TagSetKMeans
from tests.support.documents import topical

SEPARATORS = Path(__file__).parent / "cases/separators.jsonl"


def proposals(tag_sets):
    model = TagSetKMeans().learn_many(tag_sets)
    return model, {(frozenset([one.tag, one.alias]), one.reason) for one in model.synonyms()}


def test_spellings_are_proposed_as_aliases_of_the_commonest_until_they_are_accepted():
    tag_sets = [json.loads(line)["tags"] for line in SEPARATORS.read_text().splitlines()]
    model, _ = proposals([*tag_sets, ["home-lab"], ["home lab"], ["tide table", "c", "c++"]])
    found = {one.tag: one.alias for one in model.synonyms()}
    assert found == {"home_lab": "home-lab", "home lab": "home-lab", "tide-table": "tide table"}
    for tag, alias in found.items():
        model.alias_tag(tag, alias)
    assert model.synonyms() == []


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        (("cnn", "convnet"), {"abbreviation", "company"}),
        (("aubergine", "eggplant"), {"company"}),
        (("ml", "machine learning"), {"abbreviation"}),
        (("ubuntu-22", "ubuntu-24"), None),
    ],
)
@pytest.mark.parametrize("documents", [150, 2000])
def test_tags_that_replace_each_other_are_proposed_and_their_companions_are_not(
    pair, reason, documents
):
    rng = random.Random(0)
    topics = {topic: [topic + letter for letter in "abcdefghijkl"] for topic in "xyz"}
    topics["x"][0] = None
    tag_sets = [rng.sample(topics[rng.choice("xxyz")], 5) for _ in range(documents)]
    _, found = proposals([[tag or rng.choice(pair) for tag in tags] for tags in tag_sets])
    assert {tags for tags, _ in found} == ({frozenset(pair)} if reason else set())
    assert all(why in reason for _, why in found)


def test_a_plural_with_other_company_is_another_tag():
    added = {"bread": "rail", "guitar": "rails", "python": "tool"}
    tag_sets = [[*d["tags"], added[d["label"]]] for d in topical(300)]
    _, found = proposals([*tag_sets, *[["python1", "tools"]] * 20])
    assert found == {(frozenset(["tool", "tools"]), "spelling")}


@pytest.mark.parametrize("tag_sets", [[], [["a"]], [["a"]] * 9, [["a", "b"]] * 9])
def test_too_little_proposes_nothing(tag_sets):
    assert proposals(tag_sets)[1] == set()
