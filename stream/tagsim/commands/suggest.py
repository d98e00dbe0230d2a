from collections.abc import Sequence
from urllib.parse import urlencode

import click

from tagsim.commands.options import config_option
from tagsim.commands.reading import Where, limit_option, where_options
from tagsim.tables import show


@click.command()
@click.argument("tags", nargs=-1, required=True, metavar="TAG...")
@limit_option
@where_options
@config_option
def suggest(tags: Sequence[str], limit: int, where: Where) -> None:
    """Suggest more tags for a document that has these."""
    if where.remote:
        query = urlencode({"tag": tags, "limit": limit}, doseq=True)
        found = where.get(f"/api/suggest?{query}")["suggestions"]
    else:
        found = where.neighbours().suggestions(tags, limit)
    show(found, ["tag", "score"])
