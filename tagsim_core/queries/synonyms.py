"""Proposes aliases: tags that are spelled alike, or that are used in each other's place."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints
from tagsim_core.corpus.counts import FADED
from tagsim_core.corpus.spellings import Spellings
from tagsim_core.spelling import tag_key
from tagsim_core.variants import variant_key

# The company of the commonest tags is compared, since the cost grows with the cube of this.
MAX_TAGS, MIN_COUNT = 2000, 2.5
# The least cosine between two tags' company. It counts against a spelling only for common tags.
FOR_SPELLING, FOR_ABBREVIATION, FOR_COMPANY, COMMON = 0.05, 0.5, 0.8, 10
# Two tags are among each other's nearest so many: an abbreviation and its tag, and any others.
NEAREST_FOR_ABBREVIATION, NEAREST = 2, 5
# Their cosine may then be low, if their company differs by little more than chance.
FOR_NEAREST, MAX_DIFFERENCE = 0.3, 0.1
# Tags replace each other if they meet this seldom, where their company would have them meet often.
MEETING_SHARE, MIN_MEETINGS = 0.15, 1.5

Reason: TypeAlias = Literal["spelling", "abbreviation", "company"]


@dataclass(frozen=True)
class Synonym:
    """A proposal to read `tag` as `alias`, which is the commoner of the two."""

    tag: str
    alias: str
    reason: Reason
    company: float | None
    """The cosine between the tags that each comes with. It is null if one is too rare."""
    count: float
    alias_count: float


def synonyms(
    spellings: Spellings, counts: Floats, partners: Callable[[Ints], csr_array]
) -> list[Synonym]:
    """The surest kind first. No tag comes twice, so all can be applied."""
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= FADED)]
    names, counts = spellings.take(ranked), counts[ranked]
    common = ranked[: min(np.count_nonzero(counts >= MIN_COUNT), MAX_TAGS)]
    together = partners(common)[:, common].toarray().astype(np.float32)
    cosines, avoiding = _company(together), _avoiding(counts[: len(common)], together)
    found: dict[int, Synonym] = {}
    # From here on a tag is its rank, so the lower of two is the commoner.
    kinds: dict[Reason, Iterator[tuple[int, int]]] = {
        "spelling": _spelled_alike(names, counts, cosines),
        "abbreviation": _abbreviated(names, cosines, avoiding),
        "company": _replacing(names, counts, together, cosines, avoiding),
    }
    for reason, pairs in kinds.items():
        for tag, alias in pairs:
            if tag not in found and alias not in found:
                company = round(float(cosines[tag, alias]), 2) if tag < len(cosines) else None
                sizes = (round(float(counts[one]), 2) for one in (tag, alias))
                found[tag] = Synonym(names[tag], names[alias], reason, company, *sizes)
    return sorted(found.values(), key=lambda one: (list(kinds).index(one.reason), -one.count))


def _company(together: Floats) -> Floats:
    """The cosine between each two tags' other partners, of which the rarer ones weigh more."""
    totals = together.sum(axis=1) + 1
    vectors = np.sqrt(together) * np.log(1 + totals.sum() / totals)
    squares = np.maximum(np.vecdot(vectors, vectors)[:, None] - vectors**2, 1e-3)
    cosines: Floats = np.minimum(vectors @ vectors.T / np.sqrt(squares * squares.T), 1)
    return cosines


def _spelled_alike(names: list[str], counts: Floats, cosines: Floats) -> Iterator[tuple[int, int]]:
    first: dict[str, int] = {}
    for tag, key in enumerate(map(variant_key, names)):
        if (alias := first.setdefault(key, tag)) == tag:
            continue
        # A plural can mean another thing, as "rails" does.
        differs = _letters(names[tag]) != _letters(names[alias]) and counts[tag] >= COMMON
        if not (differs and tag < len(cosines) and cosines[tag, alias] < FOR_SPELLING):
            yield tag, alias


def _abbreviated(names: list[str], cosines: Floats, avoiding: Flags) -> Iterator[tuple[int, int]]:
    """By initials, as "ml", or by some of the letters, as "cnn" for "convnet"."""
    letters = [_letters(name) for name in names[: len(cosines)]]
    words = [re.findall(r"[^\W_]+", tag_key(name)) for name in names[: len(cosines)]]
    firsts = np.array([one[:1] for one in letters])
    # Some letters fit by chance, so those need more evidence.
    likely = _mutual(cosines, NEAREST_FOR_ABBREVIATION) & (avoiding | (cosines >= FOR_COMPANY))
    for pair in _by_cosine(cosines, (cosines >= FOR_ABBREVIATION) & (firsts[:, None] == firsts)):
        short, long = sorted(pair, key=lambda tag: len(letters[tag]))
        rest, initials = iter(letters[long]), "".join(word[0] for word in words[long])
        is_part = letters[short] in letters[long]  # As "java" is of "javascript".
        fits = 2 * len(letters[short]) <= len(letters[long]) + 1 and not is_part
        fits = fits and likely[pair] and all(letter in rest for letter in letters[short])
        if len(letters[short]) > 1 and (fits or initials == letters[short]):
            yield pair


def _avoiding(counts: Floats, together: Floats) -> Flags:
    """Which two tags meet far less often than their company would have them meet."""
    chances = together / counts[:, None].astype(np.float32)
    expected = (together / (chances.sum(axis=1, keepdims=True) + 1e-9)) @ chances
    expected = np.minimum(expected, expected.T)
    avoiding: Flags = (together <= MEETING_SHARE * expected) & (expected >= MIN_MEETINGS)
    return avoiding


def _replacing(
    names: list[str], counts: Floats, together: Floats, cosines: Floats, avoiding: Flags
) -> Iterator[tuple[int, int]]:
    # Versions and years replace each other too.
    numbers = np.array([" ".join(re.findall(r"\d+", name)) for name in names[: len(cosines)]])
    near = _mutual(cosines, NEAREST) & (cosines >= FOR_NEAREST)
    chosen = avoiding & (near | (cosines >= FOR_COMPANY)) & (numbers[:, None] == numbers)
    for tag, alias in _by_cosine(cosines, chosen):
        if cosines[tag, alias] >= FOR_COMPANY or (
            counts[tag] >= COMMON and _difference(together, tag, alias) <= MAX_DIFFERENCE
        ):
            yield tag, alias


def _mutual(cosines: Floats, count: int) -> Flags:
    """Which two tags are among each other's `count` nearest."""
    near: Flags = cosines >= np.sort(cosines)[:, -1 - count :][:, :1]  # Each is its own nearest.
    return near & near.T


def _difference(together: Floats, tag: int, alias: int) -> float:
    """0 if two tags' partners differ only by chance, and 1 if they share none.

    It is the chi-square of their two rows beyond its expectation, over the most that it could be.
    A cosine cannot tell this, because chance alone lowers that of a rare tag.
    """
    rows = np.delete(together[[tag, alias]], [tag, alias], axis=1)
    own, both = rows[0, rows.any(axis=0)], rows[:, rows.any(axis=0)].sum(axis=0)
    share = own.sum() / both.sum()
    chi_square = ((own - share * both) ** 2 / both).sum() / (share * (1 - share))
    return float((chi_square - len(both) + 1) / max(both.sum() - len(both), 1))


def _by_cosine(cosines: Floats, chosen: Flags) -> Iterator[tuple[int, int]]:
    """The chosen pairs, most alike first, each with its rarer tag first."""
    tags, aliases = np.nonzero(np.tril(chosen, -1))
    order = np.argsort(-cosines[tags, aliases], kind="stable")
    return zip(tags[order].tolist(), aliases[order].tolist(), strict=True)


def _letters(tag: str) -> str:
    return "".join(filter(str.isalnum, tag_key(tag)))
