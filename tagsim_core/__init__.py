"""The mathematics of tagsim: no I/O, no asyncio, no clock, no Kafka."""
