import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
from click.core import ParameterSource

from tagsim.commands.input_options import input_options
from tagsim.commands.options import config_option, model_options, option
from tagsim.commands.search import search_options, search_settings
from tagsim.inputs.options import InputOptions
from tagsim_core.options import Options


@click.command()
@click.argument("file")
@option(
    "--label-field", "label_path", metavar="PATH", help="Where the true class is.  [default: label]"
)
@option("--hidden-tags", is_flag=True, help="Score by hidden tags, even if there are labels.")
@option("--shuffle", is_flag=True, help="Stream the documents in an order drawn from --seed.")
@option(
    "--kind",
    type=click.Choice(["documents", "results"]),
    help="What FILE holds. It is taken for search results if it names a query.",
)
@model_options
@search_options
@input_options
@config_option
def evaluate(
    file: str,
    label_path: str | None,
    hidden_tags: bool,
    shuffle: bool,
    kind: str | None,
    query: str,
    options: Options,
    inputs: InputOptions,
    **choices: Any,
) -> None:
    """Cluster FILE and score the clusters. A FILE of - is standard input.

    Tagged documents are scored against their labels, or by hidden tags if they have none.
    Search results are scored against their labels, query by query.
    """
    if hidden_tags and label_path:
        raise click.UsageError("--hidden-tags and --label-field exclude each other")

    from tagsim.evaluation.reports import report_documents, report_results
    from tagsim.files.results import holds_results

    with _rereadable(file) as path:
        if kind == "results" or (not kind and (query or holds_results(path, inputs.encoding))):
            # A stream cannot guess its language, but a whole result list can.
            source = click.get_current_context().get_parameter_source("language")
            language = "auto" if source is ParameterSource.DEFAULT else inputs.language
            settings = search_settings(language=language, **choices)
            report_results(path, query, inputs.encoding, settings, label_path, options.encoder)
        else:
            report_documents(
                path, inputs, options, label_path, hidden_tags=hidden_tags, shuffle=shuffle
            )


@contextmanager
def _rereadable(file: str) -> Iterator[str]:
    """A pipe is copied to a file, since its kind, tags and labels each take a reading."""
    if file != "-" and not Path(file).is_fifo():
        yield file
        return
    with TemporaryDirectory() as folder, click.open_file(file, "rb") as pipe:
        copy = Path(folder, "stdin")
        with copy.open("wb") as target:
            shutil.copyfileobj(pipe, target)
        yield str(copy)
