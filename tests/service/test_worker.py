"""The worker in this process, on a store in memory and a manual clock."""

import asyncio
import random
from dataclasses import replace
from itertools import product

import pytest

from tagsim.state.schema import Cursor, Entry
from tagsim.state.store import Commit, Rejected
from tagsim.state.transfer import load
from tagsim.worker.delivery import Delivery
from tagsim_core.corpus.counts import Pairs
from tests.support.audit import faults, history
from tests.support.documents import topical
from tests.support.driving import new_worker, running
from tests.support.embedded import ManualClock
from tests.support.memory import Fault, FaultyStore, Memory, MemoryStore, Planted

CALLS = "head", "get", "put", "commit", "drop_blobs", "drop_entries"


async def consume(worker, store, memory, records, rng):
    """One session on the records past the committed offset, with a clean stop at their end."""
    position = memory.offsets.get(0, 0)

    async def poll(wait):
        nonlocal position
        await asyncio.sleep(0.002)
        worker.clock.seconds += rng.choice([0.1, 3, 40])
        start, position = position, min(position + rng.randrange(1, 150), len(records))
        if start == position:
            worker.stopping = True
            return None
        keys, values = zip(*records[start:position], strict=True)
        batch = worker.decoder.decode(values, [key.encode() for key in keys], str)
        rejected = [Rejected(None, None, "", "", 0, start + r.index) for r in batch.rejections]
        return Delivery(batch, worker.clock.time(), (), {0: position}, rejected)

    worker.stopping = False
    await worker.serve(await worker.leader(store, alone=True), poll)


@pytest.mark.parametrize("seed", range(3))
async def test_no_fault_loses_or_doubles_a_document_or_reuses_an_id(seed, monkeypatch):
    monkeypatch.setattr("tagsim.state.recovery.SNAPSHOT_DOCUMENTS", 300)
    rng, memory, clock, records = (
        random.Random(seed),
        Memory(),
        ManualClock(),
        history(12_000, seed),
    )
    plan = [
        Fault(call, rng.randint(1, {"head": 1, "commit": 5}.get(call, 2)), before, dies)
        for call, before, dies in product(CALLS, [True, False], [True, False])
    ]
    rng.shuffle(plan)
    worker, struck = new_worker(clock, half_life=None), set()
    for number, fault in enumerate(plan, 1):
        store, arrived = FaultyStore(MemoryStore(memory), fault), records[: 500 * number]
        try:
            await consume(worker, store, memory, arrived, rng)
        except Planted:
            struck.add(fault.call)
        # A clean stop ends the process too.
        if fault.dies or worker.stopping:
            worker = new_worker(clock, half_life=None)
    await consume(worker, MemoryStore(memory), memory, records, rng)
    assert struck == set(CALLS)
    learner = (await load(MemoryStore(memory))).learner
    found = faults(memory, records, memory.read("rejected"), lambda: learner)
    assert found == dict.fromkeys(found, 0)


async def test_trends_die_down_in_silence_are_announced_and_stay_down():
    memory, clock = Memory(), ManualClock()
    store = MemoryStore(memory)

    def announced():
        return [u["trend"] for u in memory.read("clusters") if "eclipse" in u["label"]]

    def risers(role):
        return [one for one in role.trends() if one.trend > 1]

    worker = new_worker(clock)
    async with running(worker, await worker.leader(store, alone=True)) as session:
        for start in range(0, 2400, 100):
            topics = ["bread", "guitar"] if start < 2000 else ["bread", "eclipse"]
            await session.post(topical(100, topics, start))
            await session.wait(10)
        await session.wait(40)
        top, told = announced()[-1], len(announced())
        assert top > 5
        await session.wait(180)
        fading = announced()[told:]
        assert len(fading) >= 3 and fading == sorted(fading, reverse=True)
        assert 1 < fading[-1] < top / 2
        halfway = session.role.trends()

    worker = new_worker(clock)
    async with running(worker, await worker.leader(store, alone=True)) as session:
        assert session.role.trends() == halfway
        await session.wait(900, 30)
        assert (announced()[-1], risers(session.role)) == (1, [])
        head = memory.head
        await session.wait(120, 30)
        assert memory.head is head
        worker.stopping = True
        await session.task

    worker, told = new_worker(clock), len(announced())
    async with running(worker, await worker.leader(store, alone=True)) as session:
        await session.wait(60)
        assert (
            risers(session.role)
            == risers(await new_worker(clock).follower(store, range(1, 2)))
            == []
        )
    assert set(announced()[told:]) <= {1}


async def test_trends_that_were_read_while_a_batch_waited_for_its_model_are_not_kept():
    worker = new_worker(ManualClock())
    role = await worker.leader(MemoryStore(Memory()), alone=True)
    async with running(worker, role) as session:
        await session.post(topical(1000))
        await session.wait(10)
        adopt = role.state.learner.adopt
        role.state.learner.adopt = lambda model: (adopt(model), role.trends())
        await session.post(topical(800, start=1000) + topical(200, ["eclipse"], start=1800))
        (eclipse,) = [cluster for cluster in role.clusters() if "eclipse" in cluster.label]
        assert eclipse.trend > 5


async def test_a_failure_of_the_pair_sums_ends_the_worker(monkeypatch):
    worker = new_worker(ManualClock())
    role = await worker.leader(MemoryStore(Memory()), alone=True)
    counts, due = type(role.state.learner.corpus.counts), iter([True])
    monkeypatch.setattr(counts, "should_be_summed", property(lambda _: next(due, False)))
    monkeypatch.setattr(Pairs, "triangle", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        await asyncio.wait_for(worker.serve(role), 10)


async def test_nothing_is_revised_while_another_worker_may_use_an_earlier_model():
    memory, worker = Memory(), new_worker(ManualClock(), k=2)
    store, other = MemoryStore(memory), MemoryStore(memory)
    async with running(worker, await worker.leader(store, alone=False, others=[1])) as session:
        await session.post(topical(1000, ["bread"]))
        await session.wait(10)
        await session.post(topical(300, ["guitar"], 1000))
        await session.wait(60)
        for behind in 1, 0:
            assert not memory.read("revisions")
            entry = replace(Entry.empty(), model=session.role.model.number - behind, partitions=[1])
            await other.commit(Commit(entry), Cursor())
            await session.wait(30)
        assert memory.read("revisions")


async def test_a_birth_is_announced_at_once_and_its_story_when_stories_are_due():
    memory, worker = Memory(), new_worker(ManualClock(), smooth_every=10**6)

    def told(role):
        return [update["event"] for update in memory.read(role) if "quake" in update["label"]]

    async with running(worker, await worker.leader(MemoryStore(memory), alone=True)) as session:
        await session.post(topical(3000))
        await session.wait(20)
        await session.post(topical(10, start=3000))
        await session.post(topical(30, ["quake"], start=4000))
        assert told("clusters") == ["created"] and not told("stories")
        await session.wait(10)
        assert "created" in told("stories")
