import random
from types import SimpleNamespace

from aiokafka.partitioner import DefaultPartitioner

from tagsim.kafka import chunks
from tagsim.kafka.sending import partitions_of


def test_keys_go_where_the_java_client_puts_them():
    rng = random.Random(0)
    keys = [rng.randbytes(rng.randrange(40)) for _ in range(2000)] + [b"", b"\0", b"a\0\0\0\0"]
    partitions = list(range(97))
    expected = [DefaultPartitioner()(key, partitions, partitions) for key in keys]
    assert partitions_of(keys, 97).tolist() == expected


def test_alternating_chunks_are_put_back_together(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2)
    a, b, cut = (list(chunks.chunks(name, b"12345")) for name in ("a", "b", "cut"))
    log = [cut[2], a[0], b[0], a[1], a[2], b[1], b[2]]
    assembler, found, resume = chunks.Assembler(), [], []
    for offset, (key, value, _) in enumerate(log):
        found.append(assembler.add(SimpleNamespace(key=key, value=value, offset=offset)))
        resume.append(assembler.resume_at(offset + 1))
    assert found == [None, None, None, None, ("a", b"12345"), None, ("b", b"12345")]
    assert resume == [1, 1, 1, 1, 2, 2, 7]
