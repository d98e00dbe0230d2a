from collections.abc import Sequence
from pathlib import Path

import click

from tagsim.commands.listing import output_option, write_rows
from tagsim.commands.options import config_option, stored_encoder_option
from tagsim.commands.reading import Where, limit_option, tag_query_options
from tagsim.terminal import printable


@click.command()
@click.argument("tags", nargs=-1, required=True, metavar="TAG...")
@limit_option
@tag_query_options
@stored_encoder_option
@output_option
@config_option
def suggest(tags: Sequence[str], limit: int, where: Where, output: Path) -> None:
    """Suggest more tags for a document that has these."""
    found = where.ask("/api/suggest", tag=list(tags), limit=limit)
    for tag in found["unknown"]:
        click.echo(f"No document holds the tag {printable(tag)}, or it is ignored.", err=True)
    write_rows(found["suggestions"], ["tag", "score"], output, where.state)
