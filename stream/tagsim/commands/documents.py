from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import click

from tagsim.commands.listing import output_option, with_names, write_rows
from tagsim.commands.options import config_option
from tagsim.commands.reading import Where, where_options
from tagsim.files.output_files import is_terminal
from tagsim.tables import CLUSTER_NAME

SHOWN = 20
# A service gives no larger pages. A folder does, and each page costs a scan.
SERVICE_PAGE, FOLDER_PAGE = 1000, 100_000
OWN = "id", "cluster", "label", "story", "time", "tags", "similarity"
WITHOUT_IDS = (
    "Documents from release 0.1.0, or learned without ids, are listed once they are sent again."
)


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--cluster", type=click.IntRange(0), metavar="ID", help="List its members.")
@click.option("--story", type=click.IntRange(0), metavar="ID", help="List its members.")
@click.option("--like", metavar="ID", help="List the documents that are most like this one.")
@click.option(
    "--order",
    type=click.Choice(["newest", "typical"]),
    default="newest",
    help="Of a cluster's or a story's members.",
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"Documents to list. Without it: {SHOWN} on a terminal, 10 for --like, and else all.",
)
@where_options
@output_option
@config_option
def documents(
    ids: Sequence[str],
    cluster: int | None,
    story: int | None,
    like: str | None,
    order: str,
    limit: int | None,
    where: Where,
    output: Path,
) -> None:
    """List remembered documents: those with these ids, members, similar ones, or else all."""
    if bool(ids) + sum(choice is not None for choice in (cluster, story, like)) > 1:
        raise click.UsageError("choose one of ID, --cluster, --story and --like")
    if order != "newest" and cluster is None and story is None:
        raise click.UsageError("--order needs --cluster or --story")
    if like is not None and (limit or 0) > SERVICE_PAGE:
        raise click.UsageError(f"--like lists {SERVICE_PAGE:,} documents at most")
    shown = limit or (SHOWN if is_terminal(output) else None)
    if ids:
        found = [where.ask("/api/documents/{id}", id=id) for id in ids]
    elif like is not None:
        found = where.ask("/api/documents/{id}/similar", id=like, limit=limit or 10)["documents"]
    elif cluster is not None:
        found = _paged(where, "/api/clusters/{id}/documents", shown, id=cluster, order=order)
    elif story is not None:
        found = _paged(where, "/api/stories/{id}/documents", shown, id=story, order=order)
    else:
        found = _paged(where, "/api/documents", shown)
    clusters = where.ask("/api/clusters")
    labels = {one["cluster"]: one["label"] for one in clusters}
    rows = with_names([_row(document, labels) for document in found], clusters)
    if not rows:
        click.echo("There is no document to list.", err=True)
        counted = any(one["size"] for one in clusters)
        if counted and not where.ask("/api/documents", limit=1)["documents"]:
            click.echo(WITHOUT_IDS, err=True)
    names = dict.fromkeys(name for row in rows for name in row) or OWN
    hidden = ("story", "time") if is_terminal(output) else ()
    columns = [name for name in names if name not in hidden]
    write_rows([dict.fromkeys(names) | row for row in rows], columns, output, where.state)


def _paged(where: Where, path: str, limit: int | None, **arguments: Any) -> list[Any]:
    size = FOLDER_PAGE if where.state else SERVICE_PAGE

    def every() -> Iterator[Any]:
        after: dict[str, str] = {}
        while True:
            page = where.ask(path, limit=min(limit or size, size), **arguments, **after)
            yield from page["documents"]
            if not page["next"]:
                return
            after = {"after": page["next"]}

    return list(islice(every(), limit))


def _row(document: dict[str, Any], labels: dict[int, str]) -> dict[str, Any]:
    """A kept field whose name is taken gets `input_` before it, as in a table of assignments."""
    kept = document["fields"]
    own = document | {"label": labels.get(document["cluster"])}
    row = {name: own[name] for name in OWN if name in own}
    taken = *OWN, CLUSTER_NAME
    return row | {f"input_{name}" if name in taken else name: kept[name] for name in kept}
