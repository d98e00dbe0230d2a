from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

import click

from tagsim.commands.input_options import input_options
from tagsim.commands.listing import output_option
from tagsim.commands.options import (
    STORED_ENCODER_HELP,
    config_option,
    encoder_option,
    files_argument,
)
from tagsim.commands.reading import Where, where_options
from tagsim.files.ahead import read_ahead
from tagsim.files.output_files import can_be_read_again, check_outputs, is_terminal
from tagsim.inputs.options import InputOptions


@click.command()
@files_argument
@output_option
@where_options
@encoder_option(STORED_ENCODER_HELP)
@input_options
@config_option
def assign(
    files: Sequence[str], output: Path, where: Where, encoder: str | None, inputs: InputOptions
) -> None:
    """Write one assignment for each document in FILES, by the model in --state or at --url.

    Nothing is learned or stored. A FILE of - is standard input.
    """
    check_outputs([output], files, where.state)
    with read_ahead(files, inputs) as source:
        from tagsim.files.assigning import by_learner, by_service
        from tagsim.files.assignments import open_assignments
        from tagsim.files.progress import Tally

        tally = Tally(files)
        batches = tally.watch(source, bar=not is_terminal(output))
        if where.state and not where.url:
            from tagsim.state.transfer import read_folder

            learner = read_folder(where.state).learner
            if encoder and not learner.model.space.projection:
                click.echo("The model has no encoder, so --encoder changes nothing.", err=True)
            has_words = learner.model.space.words is not None
            answers = by_learner(learner, batches)
        else:
            answers, has_words = by_service(where.client(), batches), False
        # Only its first answer tells whether a service gives stories.
        first = list(islice(answers, 1))
        stories = any(one.assigned.found.stories is not None for one in first)
        live, assigned = not can_be_read_again(files), 0
        kept, named = inputs.keep_fields, any(one.names for one in first)
        with open_assignments(output, kept, stories=stories, live=live, named=named) as write:
            for one in chain(first, answers):
                write(one)
                assigned += int((one.assigned.found.clusters >= 0).sum())
    if has_words and not inputs.text_field:
        click.echo("The model was made with --text-field. Give it here too.", err=True)
    elif tally.untagged and not inputs.text_field:
        hint = "If the model was made with --text-field, give it here too."
        click.echo(f"Documents without tags: {tally.untagged:,}. {hint}", err=True)
    tally.summarise(f"{assigned:,} assigned")
