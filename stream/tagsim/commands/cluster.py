from collections.abc import Sequence
from pathlib import Path

import click

from tagsim.commands.connection_options import state_option
from tagsim.commands.input_options import input_options
from tagsim.commands.listing import FORMS, OutputFile
from tagsim.commands.options import config_option, files_argument, model_options, option
from tagsim.files.ahead import read_ahead
from tagsim.files.output_files import check_outputs
from tagsim.inputs.options import InputOptions
from tagsim_core.options import Options


@click.command()
@files_argument
@option("-o", "--output", type=OutputFile(), default="-", help=FORMS)
@option(
    "--events", type=OutputFile(tables=False), help="Where the cluster updates go, as JSON Lines."
)
@option(
    "--story-events",
    type=OutputFile(tables=False),
    help="Where the story updates go, as JSON Lines.",
)
@option(
    "--revisions", type=OutputFile(), help="Lists the documents in --state that this run moves."
)
@option("--stream", is_flag=True, help="One pass, each assignment as the service would emit it.")
@state_option
@model_options
@input_options
@config_option
def cluster(
    files: Sequence[str],
    output: Path,
    events: Path | None,
    story_events: Path | None,
    revisions: Path | None,
    stream: bool,
    state: Path | None,
    options: Options,
    inputs: InputOptions,
) -> None:
    """Write one assignment for each document in FILES, in order, under the final model.

    A FILE of - is standard input, and implies --stream. With --state, it goes on from the model
    in that folder, and stores each answer there before it is written.
    """
    if story_events and not options.stories:
        raise click.UsageError("--story-events needs stories, which are off: pass --stories")
    if revisions and not state:
        raise click.UsageError("--revisions needs --state, which holds the earlier documents")
    check_outputs([output, events, story_events, revisions], files, state)
    with read_ahead(files, inputs) as batches:
        from tagsim.files.job import ClusterJob

        ClusterJob(files, output, events, story_events, revisions, state, options, inputs).run(
            batches, stream=stream or "-" in files
        )
