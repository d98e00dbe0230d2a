"""A deleted document's id, fields and own tags leave the store within 10 minutes."""

import asyncio

import pytest

from tests.support.documents import topical
from tests.support.driving import new_worker, running
from tests.support.embedded import ManualClock

PRIVATE = [
    document | {"id": f"secret-{document['id']}", "tagsim_fields": {"title": "secret"}}
    for document in topical(100, ["secret"], start=5000)
]
DELETIONS = [{"id": document["id"], "deleted": True} for document in PRIVATE]
in_memory = pytest.mark.parametrize("place", ["memory"], indirect=True)


def holds_secret(place):
    return b"secret" in b"".join(place.values())


async def post_secrets(session, others=1200):
    """They get into the clusters, events, trends, stories and a snapshot."""
    await session.post([*topical(others), {"id": "edited", "tags": ["secret-edit", "bread1"]}])
    await session.wait(30)
    await session.post(PRIVATE + PRIVATE[:1])
    await session.wait(330, 30)
    head = session.role.head
    assert head.snapshot and "secret" in str(head.clusters) and "secret" in str(head.events)


async def remove_secrets(session):
    await session.post([*DELETIONS, {"id": "edited", "tags": ["bread1"]}])


@pytest.mark.parametrize(("alone", "quiet"), [(True, True), (False, True), (True, False)])
async def test_they_leave_a_running_service(place, alone, quiet):
    worker = new_worker(ManualClock())
    async with (
        place.open(alone=alone) as store,
        running(worker, await worker.leader(store, alone=alone)) as session,
    ):
        await post_secrets(session)
        await remove_secrets(session)
        assert holds_secret(place)
        for minute in range(10):
            if not quiet:
                await session.post(topical(5, start=2000 + 5 * minute))
            await session.wait(60, 30)
        assert not holds_secret(place)


@in_memory
@pytest.mark.parametrize(("others", "smooth_every"), [(0, 30), (20_000, 290), (20_000, 1000)])
async def test_they_leave_an_emptied_model_and_a_seldom_smoothed_one(place, others, smooth_every):
    worker = new_worker(ManualClock(), smooth_every)
    async with (
        place.open() as store,
        running(worker, await worker.leader(store, alone=True)) as session,
    ):
        await post_secrets(session, others)
        await session.post(topical(1000 * bool(others), start=30_000))
        await session.wait(10)
        await remove_secrets(session)
        await session.wait(max(600, smooth_every + 300))
        assert not holds_secret(place)


@in_memory
async def test_sessions_that_keep_ending_do_not_put_it_off(place):
    worker = new_worker(ManualClock())
    async with place.open() as store:
        async with running(worker, await worker.leader(store, alone=True)) as session:
            await post_secrets(session)
            await remove_secrets(session)
        for _ in range(5):
            async with running(worker, await worker.leader(store, alone=True)) as session:
                await session.wait(120)
    assert not holds_secret(place)


@in_memory
async def test_a_trim_that_failed_is_made_up_for(place):
    worker = new_worker(ManualClock())
    async with place.open() as store:
        async with running(worker, await worker.leader(store, alone=True)) as session:
            await post_secrets(session)
            await remove_secrets(session)
            await session.wait(60)
        drop_blobs, store.drop_blobs = store.drop_blobs, lambda _: asyncio.sleep(0)
        async with running(worker, await worker.leader(store, alone=True)) as session:
            await session.wait(400)
            assert holds_secret(place)
            store.drop_blobs = drop_blobs
            await session.wait(140)
    assert not holds_secret(place)
