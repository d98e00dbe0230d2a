"""The remembered documents: one by its id, a cluster's or a story's members, and similar ones."""

from dataclasses import dataclass
from struct import Struct
from typing import Any, Literal, NotRequired, Self, TypeAlias, TypedDict, cast

import msgspec
import numpy as np

from tagsim_core.arrays import Flags, Floats, Ints, looked_up, padded
from tagsim_core.corpus.document_table import DocumentTable
from tagsim_core.corpus.history import is_time
from tagsim_core.corpus.spellings import Spellings
from tagsim_core.documents import keys_of
from tagsim_core.kernels.geometry import lengths, unit
from tagsim_core.kernels.nearest import places_of
from tagsim_core.learner import Learner
from tagsim_core.online import Placement
from tagsim_core.queries.candidates import candidates
from tagsim_core.stories.changes import followed

Order: TypeAlias = Literal["newest", "typical"]

# The last member of a page: its time or similarity, and its key. The order goes before it.
_CURSOR = Struct(">dQ")
CURSOR = f"(newest|typical)-[0-9a-f]{{{2 * _CURSOR.size}}}"
# So many documents with the most similar sketches are compared exactly.
CANDIDATES = 4000
# The mean of so many members stands in for the centre of a story or a young cluster.
MEAN_OF = 1000
ROWS_AT_ONCE = 4096


class StoredDocument(TypedDict):
    """Each kept field is also given beside these, unless one of them has its name."""

    id: str
    cluster: int | None
    story: int | None
    time: str | None
    """In ISO 8601, to the second."""
    tags: list[str]
    fields: dict[str, Any]
    similarity: NotRequired[float]


class Members(TypedDict):
    """Pass `next` as `after` for the next page. It is null on the last."""

    documents: list[StoredDocument]
    next: str | None


@dataclass(frozen=True)
class Catalogue:
    """A learner's documents at one moment, to be read in any thread."""

    table: DocumentTable
    length: int
    """Later rows are not committed yet, and are not listed."""
    spellings: Spellings
    placement: Placement
    successors: Ints
    story_merges: tuple[Ints, Ints] | None

    @classmethod
    def of(cls, learner: Learner, successors: Ints | None = None, uncommitted: int = 0) -> Self:
        """`successors` are those of the last committed model, if that is not the learner's."""
        table, stories = learner.corpus.table.view(), learner.stories
        return cls(
            table,
            len(table) - uncommitted,
            learner.corpus.vocabulary.spellings,
            learner.placement(),
            learner.model.successors if successors is None else successors,
            (stories.table.merged["id"], stories.table.merged["into"]) if stories else None,
        )

    def is_settled(self, id: str) -> bool:
        """Whether all that `document` would say of it is committed."""
        row = self.table.last_rows(keys_of([id]))[0]
        return bool(row < 0 or (row < self.length and self._is_committed(row)))

    def document(self, id: str) -> StoredDocument | None:
        rows = self.table.find(keys_of([id]))
        return self._described(rows, ids=[id])[0] if 0 <= rows[0] < self.length else None

    def newest(self, limit: int, after: str | None) -> Members:
        return self._page(np.flatnonzero(self._live), None, "newest", limit, after)

    def of_cluster(self, cluster: int, order: Order, limit: int, after: str | None) -> Members:
        """The members of a live cluster, with those of the clusters merged into it."""
        ids, clusters = np.flatnonzero(self.successors == cluster), self.placement.fitted.clusters
        rows = self._holding(self.table.clusters, ids)
        centres = unit(clusters.parts.centres[clusters.parts.owners == cluster])
        if not len(centres):
            centres = self.placement.centres(np.array([cluster]))
        return self._page(rows, centres, order, limit, after)

    def of_story(self, story: int, order: Order, limit: int, after: str | None) -> Members:
        """The members of a story or its successor, with those of the stories merged into it."""
        merged, into = self.story_merges or np.zeros((2, 0), int)
        story = next(iter(into[merged == story]), story)
        rows = self._holding(self.table.stories, np.append(merged[into == story], story))
        return self._page(rows, np.zeros(0), order, limit, after)

    def similar(self, id: str, limit: int) -> list[StoredDocument] | None:
        """The documents with the highest cosine to this one, and among equals the newest."""
        if not 0 <= (own := self.table.find(keys_of([id])))[0] < self.length:
            return None
        if not (target := unit(self._points(own))[0]).any():
            return []
        count = CANDIDATES + 4 * limit
        rows = candidates(self.table, self._live, self.placement, own, target, count)
        rows = self._listed(rows[rows != own[0]])
        cosines = self._cosines(rows, target[None])
        best = np.lexsort((-self.table.times[rows], -cosines))[:limit]
        best = best[cosines[best] > 0]
        return self._described(rows[best], cosines[best])

    @property
    def _live(self) -> Flags:
        return self.table.live[: self.length]

    def _holding(self, column: Ints, wanted: Ints) -> Ints:
        rows = places_of(column[: self.length], wanted)
        return rows[self._live[rows]]

    def _is_committed(self, row: int) -> bool:
        return bool(self.table.clusters[row] < len(self.successors))

    def _listed(self, rows: Ints) -> Ints:
        """Documents from format 2 have no ids."""
        return rows[self.table.ids.lengths(rows) > 0]

    def _page(
        self, rows: Ints, centres: Floats | None, order: Order, limit: int, after: str | None
    ) -> Members:
        """A member's similarity is to the nearest of the centres: a merged cluster has several."""
        if centres is not None and not centres.any():
            centres = unit(unit(self._points(rows[-MEAN_OF:])).sum(axis=0, keepdims=True))
        latest = self._listed(rows[-limit - 1 :])
        if order == "newest" and not after and len(latest) > limit:
            # Documents come roughly in order, so this leaves few.
            rows = rows[self.table.times[rows] >= self.table.times[latest].min()]
        if not len(rows := self._listed(rows)):
            return Members(documents=[], next=None)
        scores = (
            self.table.times[rows]
            if centres is None or order == "newest"
            else self._cosines(rows, centres)
        )
        if after:
            score, key = _CURSOR.unpack(bytes.fromhex(after.removeprefix(f"{order}-")))
            later, tied = scores < score, np.flatnonzero(scores == score)
            later[tied] = self.table.keys[rows[tied]] < np.uint64(key)
            rows, scores = rows[later], scores[later]
        cursor = None
        if is_cut := len(rows) > limit:
            first = scores >= np.partition(scores, -limit)[-limit]
            rows, scores = rows[first], scores[first]
        best = np.lexsort((self.table.keys[rows], scores))[::-1][:limit]
        if is_cut:
            last = _CURSOR.pack(scores[best[-1]], self.table.keys[rows[best[-1]]])
            cursor = f"{order}-{last.hex()}"
        similarities = None if centres is None else self._cosines(rows[best], centres)
        return Members(documents=self._described(rows[best], similarities), next=cursor)

    def _points(self, rows: Ints) -> Floats:
        return self.placement.points(self.table, rows)

    def _cosines(self, rows: Ints, targets: Floats) -> Floats:
        """To the nearest target. Rounded, so that the order of tags does not matter."""
        cosines = np.zeros(len(rows))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            points = self._points(rows[start : start + ROWS_AT_ONCE])
            along = np.vecdot(points, targets[:, None]).max(axis=0)
            cosines[start : start + ROWS_AT_ONCE] = along / lengths(points)
        return cosines.round(5).clip(-1, 1)

    def _described(
        self, rows: Ints, similarities: Floats | None = None, ids: list[str] | None = None
    ) -> list[StoredDocument]:
        table, (tags, bounds) = self.table, self.table.tags(rows)
        named = table.clusters[rows]
        clusters = looked_up(padded(self.successors, named.max(initial=0) + 1, -1), named).tolist()
        stories = np.zeros(len(rows), int)
        if self.story_merges:
            stories = followed(table.stories[rows], *self.story_merges)
        times, documents = table.times[rows], []
        kept = table.fields.texts(rows)
        for at, (id, json) in enumerate(zip(ids or table.ids.texts(rows), kept, strict=True)):
            fields, own = msgspec.json.decode(json or "{}"), tags[bounds[at] : bounds[at + 1]]
            document: dict[str, Any] = {
                "id": id,
                "cluster": clusters[at] if clusters[at] >= 0 else None,
                "story": int(stories[at]) if stories[at] > 0 else None,
                "time": _moment(times[at]) if is_time(times[at]) else None,
                "tags": [self.spellings[tag] for tag in own[own >= 0].tolist()],
            }
            if similarities is not None:
                document["similarity"] = round(float(similarities[at]), 4)
            beside = {k: v for k, v in fields.items() if k not in StoredDocument.__annotations__}
            documents.append(cast(StoredDocument, document | beside | {"fields": fields}))
        return documents


def _moment(seconds: float) -> str:
    return f"{np.datetime64(int(seconds // 1), 's')}Z"
