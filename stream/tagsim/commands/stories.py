from pathlib import Path

import click

from tagsim.commands.listing import output_option, write_rows
from tagsim.commands.options import config_option, option
from tagsim.commands.reading import Where, where_options


@click.command()
@option("--cluster", type=click.IntRange(0), metavar="ID", help="List only this cluster's.")
@option("--limit", type=click.IntRange(1, 1000), metavar="N", default=20, help="Stories to list.")
@where_options
@output_option
@config_option
def stories(cluster: int | None, limit: int, where: Where, output: Path) -> None:
    """List the stories that have gathered support: the rising ones first, and then by size."""
    found = where.ask(
        "/api/stories", limit=limit, **{} if cluster is None else {"cluster": cluster}
    )
    write_rows(found, ["story", "size", "trend", "cluster", "label"], output, where.state)
    if not found:
        within = "" if cluster is None else f" in cluster {cluster}"
        hint = "Stories are off under --no-stories, and under --k N without --stories."
        click.echo(f"No story{within} has five documents. {hint}", err=True)
