import asyncio
from collections.abc import Sequence

import click

from tagsim.commands.connection_options import kafka_options, token_option, url_option
from tagsim.commands.input_options import input_options
from tagsim.commands.options import config_option, files_argument
from tagsim.files.ahead import read_ahead
from tagsim.inputs.options import InputOptions
from tagsim.kafka.settings import KafkaSettings


@click.command()
@files_argument
@kafka_options
@url_option
@token_option
@input_options
@config_option
def send(
    files: Sequence[str],
    kafka: KafkaSettings,
    url: str | None,
    token: str | None,
    inputs: InputOptions,
) -> None:
    """Put the documents in FILES on the input topic, keyed by id.

    With --url, post them to a service instead, and write its assignments.
    """
    if not (kafka.brokers or url):
        raise click.UsageError("say where to send: --brokers HOST:PORT or --url URL")
    with read_ahead(files, inputs) as source:
        from tagsim.files.progress import Tally

        tally = Tally(files, inputs.author_field)
        if url:
            from tagsim.client import Client
            from tagsim.inputs.sent import encode_records
            from tagsim.tables import show

            for batch in tally.watch(source, bar=False):
                outcomes = Client(url, token).post_documents(encode_records(batch))
                show(outcomes, ["id", "cluster", "similarity", "confidence"])
        else:
            from tagsim.kafka.once import send_batches

            asyncio.run(send_batches(kafka, tally.watch(source)))
    tally.summarise("sent" if url else f"sent to {kafka.documents}")
