from pathlib import Path

import click

from tagsim.commands.listing import output_option, write_rows
from tagsim.commands.options import config_option
from tagsim.commands.reading import Where, limit_option, tag_query_options


@click.command()
@click.argument("tag")
@limit_option
@tag_query_options
@output_option
@config_option
def related(tag: str, limit: int, where: Where, output: Path) -> None:
    """List the tags that are similar to TAG.

    Explicit similarity is the share of two tags' documents that hold both. Implicit similarity
    also counts the neighbours that they share.
    """
    found = where.ask("/api/tags/{tag}", tag=tag, limit=limit)["related"]
    write_rows(found, ["tag", "count", "explicit", "implicit"], output, where.state)
