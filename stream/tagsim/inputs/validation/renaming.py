"""The options --alias and --ignore-tag."""

from collections.abc import Iterable

from tagsim.inputs.limits import MAX_TAG_LENGTH
from tagsim_core.rules import TagRules
from tagsim_core.spelling import tag_key


def renaming(aliases: Iterable[str], ignored: Iterable[str]) -> TagRules:
    """Raises `ValueError`. Both `send` and `serve` may apply the rules."""
    steps: dict[str, str | None] = dict(map(_alias, aliases))
    try:
        return TagRules.of(steps | dict.fromkeys(map(tag_key, ignored)))
    except ValueError as error:
        raise ValueError(f"--alias: {error}") from None


def _alias(rule: str) -> tuple[str, str]:
    old, _, new = rule.partition("=")
    if not tag_key(old) or not tag_key(new) or len(new) > MAX_TAG_LENGTH:
        raise ValueError(f"--alias: expected FROM=TO, got {rule!r}")
    return tag_key(old), new.strip()
