"""A peer from NAME.documents to NAME.assignments: `on_kafka.py PEER BROKERS NAME`.

The peers run at least once, which is cheaper than the exactly once that tagsim gives.
"""

import asyncio
import gc
import sys

import models

peer, brokers, name = sys.argv[1:]
source, sink = f"{name}.documents", f"{name}.assignments"
encode = models.encoder.encode
PRODUCER = {"linger.ms": "50", "queue.buffering.max.messages": "1000000"}
CONSUMER = {"fetch.queue.backoff.ms": "10"}


def bytewax():
    import bytewax.operators as op
    from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
    from bytewax.dataflow import Dataflow
    from bytewax.run import cli_main

    model, flow = models.MiniBatch(), Dataflow(name)

    def batches(messages):
        # Quicker than the `collect` operator. The run's length is a multiple of the batch.
        waiting.extend(messages)
        while len(waiting) >= models.BATCH:
            assignments = model([message.value for message in waiting[: models.BATCH]])
            del waiting[: models.BATCH]
            yield from [KafkaSinkMessage(a.id, encode(a)) for a in assignments]

    waiting = []
    reader = KafkaSource([brokers], [source], batch_size=models.BATCH, add_config=CONSUMER)
    assigned = op.flat_map_batch("assign", op.input("in", flow, reader), batches)
    op.output("out", assigned, KafkaSink([brokers], sink, add_config=PRODUCER))
    gc.disable()
    cli_main(flow)


def quix():
    from quixstreams import Application
    from quixstreams.sinks import BatchingSink

    app = Application(
        brokers,
        consumer_group=name,
        auto_offset_reset="earliest",
        commit_every=models.BATCH,
        consumer_extra_config=CONSUMER,
        producer_extra_config=PRODUCER,
        loglevel="ERROR",
    )
    model, producer, waiting = models.MiniBatch(), app.get_producer(), []

    class Assign(BatchingSink):
        def write(self, batch):
            waiting.extend(item.value for item in batch)
            while len(waiting) >= models.BATCH:
                for assignment in model(waiting[: models.BATCH]):
                    producer.produce(sink, encode(assignment), assignment.id)
                del waiting[: models.BATCH]
                producer.flush()

    app.dataframe(app.topic(source, value_deserializer="bytes")).sink(Assign())
    gc.disable()
    app.run()


def faust_river():
    import faust

    async def run():
        settings = {"web_enabled": False, "value_serializer": "raw"}
        app = faust.App(name, broker=f"kafka://{brokers}", **settings)
        model, assignments = models.RiverKMeans(), app.topic(sink, key_serializer="raw")

        @app.agent(app.topic(source, key_serializer="raw"), name="assign")
        async def assign(records):
            async for record in records:
                (assignment,) = model([record])
                await assignments.send(key=assignment.id.encode(), value=encode(assignment))

        await app.start()
        await asyncio.Event().wait()

    asyncio.run(run())


def pass_through():
    """The floor: aiokafka's batches in transactions, writing an assignment's worth of bytes."""
    from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

    async def run():
        async with (
            AIOKafkaConsumer(
                source,
                bootstrap_servers=brokers,
                auto_offset_reset="earliest",
                isolation_level="read_committed",
            ) as consumer,
            AIOKafkaProducer(
                bootstrap_servers=brokers, transactional_id=name, max_batch_size=10**6
            ) as producer,
        ):
            while True:
                for where, records in (await consumer.getmany(timeout_ms=500)).items():
                    async with producer.transaction():
                        for start in range(0, len(records), 2500):
                            batch = producer.create_batch()
                            for record in records[start : start + 2500]:
                                batch.append(timestamp=1, key=record.key, value=record.value[:80])
                            await (
                                await producer.send_batch(batch, sink, partition=where.partition)
                            )
                        offsets = {where: records[-1].offset + 1}
                        await producer.send_offsets_to_transaction(offsets, name)

    gc.freeze()
    gc.set_threshold(200_000)
    asyncio.run(run())


globals()[peer]()
