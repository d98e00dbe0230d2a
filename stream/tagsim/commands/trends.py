from pathlib import Path

import click

from tagsim.commands.listing import output_option, with_names, write_rows
from tagsim.commands.options import config_option, option
from tagsim.commands.reading import Where, where_options
from tagsim.files.output_files import is_terminal
from tagsim.tables import CLUSTER_NAME

DATE_LENGTHS = {"day": 10, "week": 10, "month": 7}


@click.command()
@option(
    "--by",
    type=click.Choice(["hour", "day", "week", "month"]),
    help="List what rose in each such period, in UTC.",
)
@option(
    "--limit",
    type=click.IntRange(1, 1000),
    metavar="N",
    default=10,
    help="Clusters to list, and as many tags, for each period.",
)
@where_options
@output_option
@config_option
def trends(by: str | None, limit: int, where: Where, output: Path) -> None:
    """List the clusters and tags that are rising, fastest first.

    The trend is how many times its usual rate each has at least. In --state, now is the time of
    the last document.
    """
    found = where.ask("/api/trends", limit=limit, **{"by": by} if by else {})
    found = with_names(found, where.ask("/api/clusters"))
    if not found:
        hint = " Periods hold only documents that were stored with a time." if by else ""
        click.echo(f"Nothing rose by more than chance explains.{hint}", err=True)
    elif is_terminal(output):
        for row in found:
            row["since"] = (row["since"] or "")[: DATE_LENGTHS.get(by or "", 16)].replace("T", " ")
            row["cluster"] = "tag" if row["tag"] else row["cluster"]
            row["label"] = row.get(CLUSTER_NAME) or row["label"]
    columns = ["since", "cluster", "trend", "documents", "expected", "label"]
    write_rows(found, columns, output, where.state)
