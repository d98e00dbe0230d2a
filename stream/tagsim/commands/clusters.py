from pathlib import Path

import click

from tagsim.commands.listing import output_option, write_rows
from tagsim.commands.options import config_option
from tagsim.commands.reading import Where, where_options
from tagsim.tables import cluster_columns


@click.command()
@where_options
@output_option
@config_option
def clusters(where: Where, output: Path) -> None:
    """List the clusters in --state, or of the service at --url, largest first."""
    found = where.ask("/api/clusters")
    write_rows(found, cluster_columns(found), output, where.state)
