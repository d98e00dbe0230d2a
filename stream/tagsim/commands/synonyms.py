from pathlib import Path

import click

from tagsim.commands.listing import output_option, write_rows
from tagsim.commands.options import config_option
from tagsim.commands.reading import Where, where_options


@click.command()
@click.option("--limit", type=click.IntRange(1), metavar="N", default=200, help="Pairs to list.")
@where_options
@output_option
@config_option
def synonyms(limit: int, where: Where, output: Path) -> None:
    """Propose aliases: tags that are spelled alike, or are used in each other's place.

    Nothing is changed. `tagsim curate alias TAG ALIAS` accepts a proposal.
    """
    found = where.ask("/api/synonyms", limit=limit)
    columns = ["tag", "alias", "reason", "company", "count", "alias_count"]
    write_rows(found, columns, output, where.state)
