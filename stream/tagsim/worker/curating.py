"""Takes edits of the curation from any worker to the learner, and waits for their effect."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from tagsim.worker.delivery import Unavailable
from tagsim.worker.queries import QueryError
from tagsim.worker.role import Role
from tagsim_core.curation.edits import Edit
from tagsim_core.queries.corrections import Rule
from tagsim_core.queries.summary import Cluster
from tagsim_core.spelling import tag_key

WAIT_SECONDS, POLL_SECONDS = 45.0, 0.01
STATUS = {"invalid": 400, "unknown": 404, "conflict": 409, "retired": 410}


class Edits:
    """The edits whose senders are waiting. It outlives a worker's roles."""

    def __init__(self) -> None:
        self._waiting: dict[str, Edit] = {}
        self._handed: dict[str, Role] = {}

    async def make(self, edit: Edit, role: Callable[[], Role]) -> Cluster | Rule:
        """Returns once the edit is durable and shows on this worker.

        Raises `QueryError` if it is refused, and `Unavailable` if the outcome is not known.
        """
        self._waiting[edit.id] = replace(edit, after=role().head.curation.edits)
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                receipt = None
                # A receipt is kept once seen, because many later edits would push it out.
                while not (
                    (receipt := role().head.curation.receipt(edit.id) or receipt)
                    and (receipt.refusal or edit.is_in(role().model, role().head.curation))
                ):
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            doubt = "is stored, and waits for a smoothing" if receipt else "may still be made"
            raise Unavailable(f"the change {doubt}; it is safe to send it again") from None
        finally:
            self._waiting.pop(edit.id, None)
            self._handed.pop(edit.id, None)
        if receipt.refusal:
            raise QueryError(STATUS[receipt.refusal], receipt.reason)
        return outcome(edit, receipt.cluster, role())

    async def hand_to(self, role: Role) -> None:
        """A new role is given them again, since its predecessor may have failed."""
        for id, edit in list(self._waiting.items()):
            if self._handed.get(id) is not role and id in self._waiting:
                self._handed[id] = role
                await role.submit(edit)


def outcome(edit: Edit, id: int | None, role: Role) -> Cluster | Rule:
    """The rule, or the cluster that now has the `id`, after an edit. Raises `QueryError`."""
    if id is None or id < 0:
        return Rule.of(tag_key(edit.tag), role.head.curation)
    id = role.head.curation.owner(id)
    for cluster in role.clusters():
        if cluster.cluster == id:
            return cluster
    raise QueryError(410, f"the change was made, but cluster {id} has no documents any more")
