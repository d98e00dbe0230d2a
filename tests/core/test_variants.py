import pytest

from tagsim_core.variants import variant_key

ONE_THING = [
    "sqlite utils|sqliteutils|SQLite_Utils|sqlite-util",
    "web2.0|web 2.0|web20",
    "node.js|nodejs|#NodeJS",
    "library|libraries",
    "movie|movies",
    "box|boxes",
    "cache|caches",
    "class|classes",
    "virus|viruses",
    "house|houses",
    "tomato|tomatoes",
    "key|keys",
    "api|APIs",
    "social network|social_networks",
    "children's books|childrens-book",
]
SEVERAL_THINGS = [
    "c|c++|c#|cs|css",
    ".net|net",
    "new|news",
    "http|https",
    "io|ios",
    "plan|plane",
    "1.5|15",
    "1990|1990s",
    "python2|python3",
    "北京|南京",
    "-|_|.",
]


@pytest.mark.parametrize("spellings", ONE_THING)
def test_spellings_of_one_thing_share_a_key(spellings):
    assert len(set(map(variant_key, spellings.split("|")))) == 1


@pytest.mark.parametrize("spellings", SEVERAL_THINGS)
def test_other_tags_keep_their_own(spellings):
    assert len(set(map(variant_key, spellings.split("|")))) == len(spellings.split("|"))
