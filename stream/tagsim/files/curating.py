"""Changes the curation in a folder that no service is using."""

import asyncio
import time
from pathlib import Path

from tagsim.errors import TagsimError
from tagsim.files.run import Run
from tagsim.state.database import DATABASE
from tagsim.state.folder import FolderInUse, open_folder
from tagsim.state.recovery import State
from tagsim.state.store import Store
from tagsim.worker.curating import outcome
from tagsim_core.curation.edits import Edit, Refused, edited
from tagsim_core.embedding.pretrained import find_encoder
from tagsim_core.queries.corrections import Rule
from tagsim_core.queries.summary import Cluster


def curate_folder(folder: Path, edits: list[Edit]) -> tuple[list[Cluster | Rule], int]:
    """What the edits have led to, and how many documents they moved.

    Raises `TagsimError`, and makes none of them, if any is refused.
    """
    if not (folder / DATABASE).exists():
        raise TagsimError(f"{folder} holds no state. Make one with `tagsim cluster --state`.")
    try:
        with open_folder(folder, write=True) as store:
            return asyncio.run(_curate(store, edits))
    except FolderInUse:
        advice = "If that is a service, give its --url in place of --state."
        raise TagsimError(f"{folder} is in use by another tagsim process. {advice}") from None


async def _curate(store: Store, edits: list[Edit]) -> tuple[list[Cluster | Rule], int]:
    if not (head := await store.head()):
        raise TagsimError("Nothing has been learned there yet.")
    state, moved = await State.recover(store, head, head.options), list[int]()
    learner = state.learner
    try:
        for edit in edits:
            learner.curate(edited(learner.curation, edit, learner.model))
    except Refused as error:
        raise TagsimError(f"Nothing was changed: {error}.") from None
    if learner.outdated and learner.options.encoder:
        # The refit needs it, and comes after the edits are stored.
        find_encoder(learner.options.encoder, learner.model.space.projection)
    run = Run(store, state, head, time, _unused, None, revise=lambda r: moved.append(len(r.ids)))
    leader = await run.follow_curation()
    released = leader.model.clusters.parts.released
    return [outcome(e, released.get(e.cluster, e.cluster), leader) for e in edits], sum(moved)


def _unused(*_: object) -> None:
    """No document is assigned."""
