import os
import random
import tracemalloc
from types import SimpleNamespace

import pytest
from aiokafka.errors import CorruptRecordException
from aiokafka.partitioner import DefaultPartitioner
from aiokafka.record.legacy_records import LegacyRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords

from tagsim.kafka import chunks
from tagsim.kafka.wire import batches as framing
from tagsim.kafka.wire import parsing
from tagsim.kafka.wire.batches import BATCH_BYTES, batches
from tagsim.kafka.wire.records import Column, Records, partitions_of
from tests.support.kafka import record_batch, with_body

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))


def built(records):
    return [batch._build() for batch in batches(records, transactional=False)]


def read_back(records):
    """Through aiokafka's parser."""
    log, found = MemoryRecords(b"".join(built(records))), []
    while log.has_next():
        batch = log.next_batch()
        assert batch.validate_crc()
        found += (some := list(batch))
        assert [record.offset for record in some] == list(range(batch.next_offset))
    return found


def parsed(data, start=0):
    return [
        record
        for part in parsing.slices(data, [], start)
        for record in zip(part.offsets, part.keys, part.values, part.headers(), strict=True)
    ]


def random_records(rng):
    def string():
        # Mostly near a size at which a varint gains a byte.
        size = rng.choices([0, 56, 120, 8185, 70_000], [200, 100, 20, 4, 1])[0] + rng.randrange(16)
        return None if rng.random() < 0.1 else rng.randbytes(size)

    def headers():
        names = rng.choices(["", "a", "größe", "k" * 64], k=rng.choice([0, 0, 0, 1, 3, 65]))
        return [(name, rng.randbytes(rng.choice([0, 5, 64]))) for name in names]

    return [(string(), string(), headers()) for _ in range(rng.choice([1, 2, 10, 70, 130]))]


def test_random_records_are_framed_as_aiokafka_parses_them(monkeypatch):
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        monkeypatch.setattr(framing, "BATCH_BYTES", rng.choice([1, 100, 5000, BATCH_BYTES]))
        records = random_records(rng)
        whole, rows = Records.of(records), rng.choices(range(len(records)), k=len(records))
        taken = Records(whole.keys.take(rows), whole.values.take(rows), whole.headers.take(rows))
        found = [(record.key, record.value, record.headers) for record in read_back(taken)]
        assert found == [records[row] for row in rows], seed


def test_random_batches_are_parsed_as_aiokafka_framed_them(monkeypatch):
    for seed in range(ROUNDS):
        rng, log, expected = random.Random(seed), b"", []
        monkeypatch.setattr(parsing, "SLICE_BYTES", rng.choice([1, 7, 100, 5000, 65_536]))
        for _ in range(rng.randint(1, 4)):
            records, base = random_records(rng), expected[-1][0] + 3 if expected else 0
            log += base.to_bytes(8) + record_batch(records, rng.randrange(5))[8:]
            expected += [
                (base + number, key, value, [(name.encode(), text) for name, text in headers])
                for number, (key, value, headers) in enumerate(records)
            ]
        start, cut_short = rng.randrange(expected[-1][0] + 1), log[: rng.randrange(61)]
        assert parsed(log + cut_short, start) == [r for r in expected if r[0] >= start], seed


def test_no_bytes_in_a_batch_stop_the_parser_or_touch_the_next_batch(monkeypatch):
    after = (1000).to_bytes(8) + record_batch([(b"key", b"value", [])])[8:]
    for seed in range(ROUNDS * 4):
        rng = random.Random(seed)
        monkeypatch.setattr(parsing, "SLICE_BYTES", rng.choice([7, 100, 65_536]))
        monkeypatch.setattr(parsing, "MAX_FIELD_BYTES", rng.choice([200, 2**23]))
        codec = rng.choice([0, 0, 0, 0, 1, 2, 3, 4])
        batch = record_batch(random_records(rng)[:10], codec)
        body = bytearray(batch[61:])
        for _ in range(rng.randint(1, 5)):
            at = rng.randrange(min(len(body), rng.choice([8, 10**6])) + 1)
            noise = rng.choice([rng.randbytes(rng.randrange(3)), b"\xff" * 9 + rng.randbytes(1)])
            body[at : at + rng.choice([0, 1, 1, 10**6])] = noise
        *damaged, last = parsed(with_body(batch, bytes(body), codec) + after)
        assert last == (1000, b"key", b"value", []), seed
        offsets = [record[0] for record in damaged]
        assert offsets == sorted(set(offsets) & set(range(10))), seed


def test_a_batch_that_cannot_be_decompressed_is_one_record():
    batch = with_body(record_batch([(None, b"a", [])] * 3), b"no gzip", codec=1)
    assert parsed(batch) == [(2, None, b"no gzip", [])]


@pytest.mark.parametrize("codec", [1, 3, 4])
def test_a_batch_is_never_decompressed_at_once(monkeypatch, codec):
    monkeypatch.setattr(parsing, "MAX_FIELD_BYTES", 2**20)
    sizes = [900_000] * 30 + [30_000_000, 5]
    batch = record_batch([(b"key", bytes(size), []) for size in sizes], codec)
    parsed(record_batch([(None, bytes(100_000), [])]))
    tracemalloc.start()
    parts = parsing.slices(batch, [], 0)
    found = [len(value) + part.clipped for part in parts for value in part.values]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == sizes
    assert peak < 10_000_000


def test_messages_of_the_old_format_are_read():
    builder = LegacyRecordBatchBuilder(1, 0, 10_000)
    for offset in range(3):
        builder.append(offset, 0, None, b"%d" % offset)
    assert parsed(bytes(builder.build()), 1) == [(1, None, b"1", []), (2, None, b"2", [])]


def test_keys_go_where_the_java_client_puts_them():
    rng = random.Random(0)
    keys = [rng.randbytes(rng.randrange(40)) for _ in range(2000)] + [b"", b"\0", b"a\0\0\0\0"]
    partitions = list(range(97))
    expected = [DefaultPartitioner()(key, partitions, partitions) for key in keys]
    assert partitions_of(Column.of(keys), 97).tolist() == expected


def test_records_of_every_size_are_read_back_from_their_batches():
    rng = random.Random(0)
    # On both sides of where a varint gains a byte, and of a batch's size.
    sizes = [*range(70), *range(8180, 8200), BATCH_BYTES - 30, BATCH_BYTES + 1, 2**20]
    strings = [None, *map(rng.randbytes, sizes)]
    headers = [[], [("reason", b""), ("größe", bytes(100))]]
    records = [(rng.choice(strings[:70]), value, rng.choice(headers)) for value in strings]
    records += [(None, None, [])] * 30_000
    assert [(r.key, r.value, r.headers) for r in read_back(Records.of(records))] == records
    large = [len(batch) for batch in built(Records.of(records)) if len(batch) > BATCH_BYTES + 200]
    assert large == [pytest.approx(2**20, abs=400)]


def test_a_damaged_batch_is_refused():
    (batch,) = built(Records.of([(b"key", b"value", [])]))
    with pytest.raises(CorruptRecordException):
        parsed(batch.replace(b"value", b"va1ue"))


def test_alternating_chunks_are_put_back_together(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2)
    a, b, cut = (read_back(chunks.chunks(name, b"12345")) for name in ("a", "b", "cut"))
    log = [cut[2], a[0], b[0], a[1], a[2], b[1], b[2]]
    joiner, found, resume = chunks.ChunkJoiner(), [], []
    for offset, chunk in enumerate(log):
        found.append(joiner.add(SimpleNamespace(key=chunk.key, value=chunk.value, offset=offset)))
        resume.append(joiner.resume_at(offset + 1))
    assert found == [None, None, None, None, ("a", b"12345", 1), None, ("b", b"12345", 2)]
    assert resume == [1, 1, 1, 1, 2, 2, 7]
