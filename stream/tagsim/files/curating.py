"""Changes the curation in a folder that no service is using."""

import asyncio
import time
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from tagsim.errors import TagsimError
from tagsim.files.run import Run
from tagsim.state.database import DATABASE
from tagsim.state.folder import open_folder
from tagsim.state.recovery import State
from tagsim.state.store import Store
from tagsim.worker.curating import outcome
from tagsim_core.curation.edits import Edit
from tagsim_core.queries.corrections import Rule
from tagsim_core.queries.summary import Cluster


def curate_folder(folder: Path, edit: Edit) -> tuple[Cluster | Rule, int]:
    """What the edit has led to, and how many documents it moved. Raises `TagsimError`."""
    if not (folder / DATABASE).exists():
        raise TagsimError(f"{folder} holds no state. Make one with `tagsim cluster --state`.")
    with open_folder(folder, write=True) as store:
        return asyncio.run(_curate(store, edit))


async def _curate(store: Store, edit: Edit) -> tuple[Cluster | Rule, int]:
    if not (head := await store.head()):
        raise TagsimError("Nothing has been learned there yet.")
    state, moved = await State.recover(store, head, head.options), list[int]()
    edit = replace(edit, id=uuid4().hex, after=head.curation.edits)
    run = Run(store, state, head, time, _unused, None, revise=lambda r: moved.append(len(r.ids)))
    leader = await run.curate(edit)
    receipt = leader.head.curation.receipt(edit.id)
    assert receipt
    return outcome(edit, receipt, leader), sum(moved)


def _unused(*_: object) -> None:
    """No document is assigned."""
