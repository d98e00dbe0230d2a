"""Moving a whole state between a file and a store."""

import asyncio
from dataclasses import replace
from pathlib import Path

from tagsim.errors import TagsimError
from tagsim.state.folder import open_folder
from tagsim.state.format import UnusableState, encode
from tagsim.state.recovery import State
from tagsim.state.schema import Cursor, Head, Snapshot
from tagsim.state.store import Store
from tagsim_core.storage import codec
from tagsim_core.storage.records import SnapshotRecord


async def load(store: Store) -> State:
    """A store's state, under the options that it was made with."""
    if not (head := await store.head()):
        raise TagsimError("Nothing has been learned there yet.")
    return await State.recover(store, head, head.options)


def read_folder(folder: Path) -> State:
    """It changes nothing in the folder, which may be read-only or in use by a service."""

    def read() -> State:
        with open_folder(folder, write=False) as store:
            return asyncio.run(load(store))

    try:
        return read()
    except UnusableState:
        return read()  # A service may have replaced a file just after it was named.


async def export_state(store: Store) -> memoryview:
    # Positions mean nothing in another store, or for another input topic.
    snapshot = replace((await load(store)).freeze()(), cursor=Cursor(), offsets={})
    return encode(snapshot)


def read_export(path: Path) -> State:
    advice = "Write one with `tagsim state export` or `TagSetKMeans.save`."
    if not codec.is_stored(data := path.read_bytes()):
        raise TagsimError(f"{path} is no state. {advice}")
    try:
        snapshot = codec.decode(data, SnapshotRecord, Snapshot)
    except codec.NewerFormat as error:
        raise TagsimError(f"Cannot import {path}: its {error}. Upgrade tagsim.") from error
    except codec.FormatError as error:
        raise TagsimError(
            f"{path} is no state, or only a part of one: {error}. {advice}"
        ) from error
    return State.of(snapshot, snapshot.options)


async def check_empty(store: Store) -> None:
    if await store.head():
        raise TagsimError(
            "There is a state there already, and it is never overwritten. "
            "Import under another --state or --name."
        )


async def import_state(store: Store, state: State, time: float) -> None:
    await check_empty(store)
    await state.catch_up(store)
    await state.save(store, Head(state.learner.options), time)
