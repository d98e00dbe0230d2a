"""Correcting a model from Python."""

from operator import index

from tagsim_core.curation.edits import Edit, edited
from tagsim_core.library.listings import Listings
from tagsim_core.queries.corrections import Corrections
from tagsim_core.queries.synonyms import Synonym


class Correcting(Listings):
    """A change applies to what was already learned, and is saved with the model.

    One that cannot be made raises `ValueError`. All but names and pins block for a refit.
    """

    def name_cluster(self, cluster: int, name: str | None) -> None:
        """`None` removes the name."""
        self._make(Edit("describe", index(cluster), name="" if name is None else _text(name)))

    def pin(self, cluster: int, pinned: bool = True) -> None:
        """A pinned cluster is never merged, split or retired."""
        self._make(Edit("describe", index(cluster), pinned=pinned))

    def merge(self, cluster: int, into: int) -> None:
        """The two stay merged."""
        self._make(Edit("merge", index(cluster), into=index(into)))

    def unmerge(self, cluster: int) -> int | None:
        """Undo its merge. Returns its new id, or `None` if it has no documents any more."""
        self._make(Edit("unmerge", index(cluster)))
        return self._running.learner.model.clusters.parts.released.get(cluster)

    def ignore_tag(self, tag: str) -> None:
        self._make(Edit("rule", tag=_text(tag)))

    def alias_tag(self, tag: str, target: str) -> None:
        """Read `tag` as `target`."""
        self._make(Edit("rule", tag=_text(tag), alias=_text(target)))

    def restore_tag(self, tag: str) -> None:
        """Undo `ignore_tag` or `alias_tag`."""
        self._make(Edit("unrule", tag=_text(tag)))

    def corrections(self) -> Corrections:
        """The names, pins, merges and rules that are in force."""
        return Corrections.of(self._running.learner.curation)

    def synonyms(self) -> list[Synonym]:
        """Proposals for `alias_tag`."""
        return self._neighbours().synonyms()

    def _make(self, edit: Edit) -> None:
        learner = self._running.flushed()
        learner.curate(edited(learner.curation, edit, learner.model))
        if learner.outdated:
            list(self._running.driver.finish(thorough=False))
            learner.reassign()


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected one string, got {type(value).__name__}")
    return str(value)
