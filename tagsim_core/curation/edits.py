"""One change to the curation, and the checks that it has to pass."""

import re
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, TypeVar

from tagsim_core.curation.curation import Curation, Receipt
from tagsim_core.model import Model
from tagsim_core.spelling import tag_key

MAX_NAME_LENGTH = 200
MAX_TAG_LENGTH = 500
# Every announcement stores them all.
MAX_RULES = 10_000
KEPT_RECEIPTS = 128

# Control characters, line separators, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

Refusal: TypeAlias = Literal["invalid", "unknown", "conflict", "retired"]
K = TypeVar("K")
V = TypeVar("V")


class Refused(ValueError):
    """An edit that cannot be made. It has changed nothing."""

    def __init__(self, kind: Refusal, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind


@dataclass(frozen=True)
class Edit:
    """Plain data, so that it can go through the journal from any worker to the learner."""

    action: Literal["describe", "merge", "unmerge", "rule", "unrule"]
    cluster: int = -1
    name: str | None = None
    """An empty one removes the name. None leaves it, as it does `pinned`."""
    pinned: bool | None = None
    into: int = -1
    tag: str = ""
    alias: str | None = None
    """Without one, a rule ignores its tag."""
    id: str = ""
    after: int = 0
    """How many edits had been handled when it was made."""

    def is_in(self, model: Model, curation: Curation) -> bool:
        """Whether the model shows what the curation now says about this edit's subject."""
        if self.action == "describe" or not model.number:
            return True
        if self.action in ("rule", "unrule"):
            return model.rules.name(self.tag) == curation.tag_rules.name(self.tag)
        owner = model.clusters.parts.merged.get(self.cluster, self.cluster)
        return owner == curation.owner(self.cluster)


def handled(curation: Curation, edit: Edit, model: Model) -> Curation:
    """With the edit made or refused, and a receipt. An edit that comes again changes nothing."""
    # One that is older than all receipts has been handled, or its sender has given up.
    if curation.receipt(edit.id) or curation.edits - edit.after > KEPT_RECEIPTS:
        return curation
    try:
        curation = edited(curation, edit, model)
        receipt = Receipt(edit.id, edit.cluster if edit.cluster >= 0 else None)
    except Refused as error:
        receipt = Receipt(edit.id, None, error.kind, str(error))
    receipts = [*curation.receipts, receipt][-KEPT_RECEIPTS:]
    return replace(curation, edits=curation.edits + 1, receipts=receipts)


def edited(curation: Curation, edit: Edit, model: Model) -> Curation:
    """Raises `Refused`."""
    check(edit)
    if edit.action == "describe":
        return _described(curation, edit, model)
    if edit.action == "merge":
        return _merged(curation, edit, model)
    curation = replace(curation, unrevised=True)
    if edit.action == "unmerge":
        if edit.cluster not in curation.merges:
            raise Refused("unknown", f"nobody has merged cluster {edit.cluster} into another")
        return replace(curation, merges=_without(curation.merges, edit.cluster))
    return _ruled(curation, edit)


def check(edit: Edit) -> None:
    """Raises `Refused` if the edit could not be made to any model."""
    if edit.name and (len(edit.name) > MAX_NAME_LENGTH or _UNPRINTABLE.search(edit.name)):
        advice = f"one line of at most {MAX_NAME_LENGTH} characters, without control characters"
        raise Refused("invalid", f"a name is {advice}")
    if edit.action == "merge" and edit.cluster == edit.into:
        raise Refused("invalid", "a cluster cannot be merged into itself")
    if edit.action not in ("rule", "unrule"):
        return
    for tag in [edit.tag] if edit.alias is None else [edit.tag, edit.alias]:
        if len(tag) > MAX_TAG_LENGTH or re.search("[\ud800-\udfff]", tag):
            raise Refused("invalid", f"a tag is text of 1 to {MAX_TAG_LENGTH} characters")
        if not tag_key(tag):
            raise Refused("invalid", f"a tag is more than spaces and #, but this is {tag!r}")
    if edit.alias is not None and tag_key(edit.alias) == tag_key(edit.tag):
        raise Refused("invalid", f"{edit.tag!r} and {edit.alias!r} are one tag already")


def _described(curation: Curation, edit: Edit, model: Model) -> Curation:
    id, names, pinned = edit.cluster, curation.names, curation.pinned
    _check_live(id, curation, model)
    if edit.name is not None:
        names = names | {id: edit.name.strip()} if edit.name.strip() else _without(names, id)
    if edit.pinned is not None:
        pinned = sorted({*pinned, id} if edit.pinned else set(pinned) - {id})
    return replace(curation, names=names, pinned=pinned)


def _merged(curation: Curation, edit: Edit, model: Model) -> Curation:
    if curation.merges.get(edit.cluster) == edit.into:
        return curation
    _check_live(edit.cluster, curation, model)
    _check_live(edit.into, curation, model)
    if edit.cluster in curation.pinned:
        advice = "unpin it, or merge the other cluster into it"
        raise Refused("conflict", f"cluster {edit.cluster} is pinned: {advice}")
    return replace(curation, merges=curation.merges | {edit.cluster: edit.into})


def _ruled(curation: Curation, edit: Edit) -> Curation:
    key = tag_key(edit.tag)
    if edit.action == "unrule" and key in curation.rules:
        return replace(curation, rules=_without(curation.rules, key))
    if key in curation.options:
        raise Refused("conflict", f"the rule for {key!r} comes from --alias or --ignore-tag")
    if edit.action == "unrule":
        raise Refused("unknown", f"the tag {key!r} has no rule")
    ruled = replace(curation, rules=curation.rules | {key: edit.alias and edit.alias.strip()})
    if len(ruled.rules) > MAX_RULES:
        raise Refused("conflict", f"there may be {MAX_RULES:,} rules at most")
    try:
        _ = ruled.tag_rules
    except ValueError:
        reason = f"{edit.alias!r} is an alias of {key!r} already, so this would close a circle"
        raise Refused("conflict", reason) from None
    return ruled


def _check_live(id: int, curation: Curation, model: Model) -> None:
    """An edit never follows a merge, since it would change a cluster that nobody named."""
    if not 0 <= id < len(model.successors):
        raise Refused("unknown", f"no cluster has had the id {id}")
    if (successor := int(model.successors[id])) < 0:
        raise Refused("retired", f"cluster {id} was retired")
    if (owner := curation.owner(successor)) != id:
        raise Refused("conflict", f"cluster {id} was merged into {owner}")


def _without(values: dict[K, V], key: K) -> dict[K, V]:
    return {other: value for other, value in values.items() if other != key}
