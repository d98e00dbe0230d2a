import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from tagsim.commands.input_options import path_option
from tagsim.commands.options import (
    ENCODER_HELP,
    config_option,
    encoder_option,
    files_argument,
    option,
)

if TYPE_CHECKING:
    from tagsim.search import Settings


def search_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the query, and all settings but the language, which other options may bring."""
    for add in (
        option("--nouns", is_flag=True, help="Keep only English nouns. Needs the nouns extra."),
        option(
            "--min-support",
            type=click.IntRange(2),
            metavar="N",
            help="Results that a keyword set needs in apriori (3), or else a cluster (2).",
        ),
        option(
            "--similarity",
            type=click.Choice(["cosine", "smtp"]),
            default="cosine",
            help="How the default method compares results.",
        ),
        option(
            "--method",
            type=click.Choice(["default", "apriori"]),
            default="default",
            help="Cluster results by similarity, or by frequent keyword sets.",
        ),
        option(
            "--query", default="", help="The query of results that name none, or the one to pick."
        ),
    ):
        command = add(command)
    return command


def search_settings(**choices: Any) -> "Settings":
    from tagsim.search import BadRequest, Settings

    try:
        return Settings(**choices)
    except BadRequest as error:
        raise click.UsageError(str(error)) from error


@click.command()
@files_argument
@search_options
@path_option("--id-field", "The id's column or JMESPath. Repeat it for a composite id.", True)
@path_option("--title-field", "The title's column or JMESPath. Repeatable.", True)
@path_option("--text-field", "The text's column or JMESPath. Repeatable.", True)
@path_option("--tags-field", "The tags' column or JMESPath. Repeatable.", True)
@path_option("--records-field", "The list of results in a response, such as data.rows.")
@encoder_option(ENCODER_HELP)
@option("--language", default="auto", metavar="CODE|auto", help="The results' language, as in tr.")
@option("--encoding", default="utf-8", help="The input's text encoding.")
@config_option
def search(
    files: Sequence[str], query: str, encoding: str, encoder: str | None, **choices: Any
) -> None:
    """Group the search results in FILES by topic, and rank each group by the query.

    A FILE is a search engine's response, JSON, JSON Lines or CSV with a text for each result,
    or one saved page. A FILE of - is standard input.
    """
    from tagsim.files.results import ResultFields, read_results
    from tagsim.inputs.options import InputOptions
    from tagsim.search.clustering import answer
    from tagsim.search.records import Settings, converted
    from tagsim.tables import show

    fields = ResultFields(**{name: choices.pop(name) for name in ResultFields.__match_args__})
    search_settings(**choices)
    source = click.get_current_context().get_parameter_source
    given = {
        name: value
        for name, value in choices.items()
        if source(name) is not ParameterSource.DEFAULT
    }
    try:
        InputOptions(encoding=encoding)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    lists = read_results(files, query, encoding, fields=fields)
    read = clusters = clustered = other = 0
    for asked, found in lists.items():
        settings = converted(found.settings | given, Settings, "request")
        answered = answer(found.results, asked, settings, encoder)
        if sys.stdout.isatty():
            from tagsim.search.tree import print_tree

            print_tree(answered, found.results)
        else:
            show([answered], ())
        read += len(found.results)
        clusters += len(answered.clusters)
        clustered += sum(len(cluster.documents) for cluster in answered.clusters)
        other += len(answered.other)
    summary = f"Queries: {len(lists):,}. Clusters: {clusters:,}. Results: {clustered:,} clustered"
    repeats = read - clustered - other
    left_out = f", {repeats:,} left out for repeating an id" if repeats else ""
    click.echo(f"{summary}, {other:,} other{left_out}.", err=True)
