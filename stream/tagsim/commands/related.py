from urllib.parse import quote

import click

from tagsim.commands.options import config_option
from tagsim.commands.reading import Where, limit_option, where_options
from tagsim.errors import TagsimError
from tagsim.tables import show


@click.command()
@click.argument("tag")
@limit_option
@where_options
@config_option
def related(tag: str, limit: int, where: Where) -> None:
    """List the tags that are similar to TAG.

    Explicit similarity is the share of two tags' documents that hold both. Implicit similarity
    also counts the neighbours that they share.
    """
    if where.remote:
        found = where.get(f"/api/tags/{quote(tag, safe='')}?limit={limit}")["related"]
    elif report := where.neighbours().report(tag, limit):
        found = report.related
    else:
        raise TagsimError(f"No document holds the tag {tag}.")
    show(found, ["tag", "count", "explicit", "implicit"])
