"""`tagsim curate`: each change goes to a service, or to a folder that none is using."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import msgspec

from tagsim.commands.listing import output_option, write_rows
from tagsim.commands.options import Decorator, config_option, stored_encoder_option
from tagsim.commands.reading import Where, check_text, where_options
from tagsim.errors import TagsimError
from tagsim.tables import cluster_columns
from tagsim_core.spelling import tag_key

ID = click.IntRange(0, 2**31 - 1)
# Rules that arrive together share a smoothing.
SENT_AT_ONCE = 32


@click.group()
def curate() -> None:
    """Correct the model in --state, or of the service at --url.

    Each change applies to what was already learned, and can be undone.
    """


def subcommand(*arguments: Decorator) -> Decorator:
    def declare(function: Any) -> click.Command:
        for decorator in [
            config_option,
            stored_encoder_option,
            where_options,
            *reversed(arguments),
        ]:
            function = decorator(function)
        return curate.command()(function)

    return declare


def tags_argument(metavar: str) -> Decorator:
    return click.argument("tags", nargs=-1, required=True, metavar=metavar)


cluster_argument = click.argument("cluster", type=ID)


@subcommand(cluster_argument, click.argument("name"))
def name(cluster: int, name: str, where: Where) -> None:
    """Give CLUSTER a NAME, which is shown beside its label."""
    _change(where, "describe", {"cluster": cluster, "name": name})


@subcommand(cluster_argument)
def unname(cluster: int, where: Where) -> None:
    """Remove the name of CLUSTER."""
    _change(where, "describe", {"cluster": cluster, "name": ""})


@subcommand(cluster_argument)
def pin(cluster: int, where: Where) -> None:
    """Keep CLUSTER from being merged, split or retired."""
    _change(where, "describe", {"cluster": cluster, "pinned": True})


@subcommand(cluster_argument)
def unpin(cluster: int, where: Where) -> None:
    """Let CLUSTER change with the documents again."""
    _change(where, "describe", {"cluster": cluster, "pinned": False})


@subcommand(cluster_argument, click.argument("into", type=ID))
def merge(cluster: int, into: int, where: Where) -> None:
    """Merge CLUSTER into the cluster INTO. They stay merged."""
    _change(where, "merge", {"cluster": cluster, "into": into})


@subcommand(cluster_argument)
def unmerge(cluster: int, where: Where) -> None:
    """Undo the merge of CLUSTER. It comes back under a new id."""
    _change(where, "unmerge", {"cluster": cluster})


@subcommand(tags_argument("TAG..."))
def ignore(tags: tuple[str, ...], where: Where) -> None:
    """Ignore each TAG."""
    _change(where, "rule", *({"tag": tag} for tag in tags))


@subcommand(tags_argument("TAG TARGET [TAG TARGET]..."))
def alias(tags: tuple[str, ...], where: Where) -> None:
    """Read each TAG as the tag TARGET."""
    if len(tags) % 2:
        raise click.UsageError(f"{tags[-1]!r} has no TARGET")
    pairs = zip(tags[::2], tags[1::2], strict=True)
    _change(where, "rule", *({"tag": tag, "alias": target} for tag, target in pairs))


@subcommand(tags_argument("TAG..."))
def restore(tags: tuple[str, ...], where: Where) -> None:
    """Undo `ignore` or `alias` for each TAG."""
    _change(where, "unrule", *({"tag": tag} for tag in tags))


@curate.command("list")
@where_options
@output_option
@config_option
def list_(where: Where, output: Path) -> None:
    """List the names, pins, merges and rules that are in force."""
    found = where.ask("/api/curation")
    rows = [("name", one["cluster"], None, one["name"]) for one in found["names"]]
    rows += [("pin", cluster, None, None) for cluster in found["pins"]]
    rows += [("merge", one["cluster"], None, str(one["into"])) for one in found["merges"]]
    columns = ["change", "cluster", "tag", "to", "option"]
    listed = [(*row, False) for row in rows] + [
        ("alias" if r["alias"] else "ignore", None, r["tag"], r["alias"], r["option"])
        for r in found["rules"]
    ]
    records = [dict(zip(columns, row, strict=True)) for row in listed]
    write_rows(records, columns, output, where.state)


def _change(where: Where, action: Any, *given: dict[str, Any]) -> None:
    """Each change has fields of an `Edit`. Of several to one tag, the last holds."""
    check_text(given)
    changes = list({tag_key(one.get("tag", "")): one for one in given}.values())
    failures: list[str] = []
    if where.state and not where.url:
        from tagsim.files.curating import curate_folder
        from tagsim_core.curation.edits import Edit

        results, moved = curate_folder(where.state, [Edit(action, **one) for one in changes])
        answers = msgspec.to_builtins(results)
        if moved:
            click.echo(f"The new model moved {moved:,} earlier documents.", err=True)
    else:
        answers, failures = _sent(where, action, changes)
    if answers:
        of_cluster = "cluster" in answers[0]
        columns = cluster_columns(answers) if of_cluster else ["tag", "ignore", "alias"]
        write_rows(answers, columns, Path("-"), None)
    if failures:
        made = [f"{len(answers):,} of {len(changes):,} changes were made."] if answers else []
        raise TagsimError("\n".join([*made, *dict.fromkeys(failures)]))


def _sent(where: Where, action: str, changes: list[dict[str, Any]]) -> tuple[list[Any], list[str]]:
    """The answers to the changes that the service has made, and the errors of the others."""
    client = where.client()

    def send(change: dict[str, Any]) -> Any:
        method, path, body = _request(action, **change)
        try:
            return client.call(path, None if body is None else msgspec.json.encode(body), method)
        except TagsimError as error:
            return error

    with ThreadPoolExecutor(SENT_AT_ONCE) as pool:
        outcomes = list(pool.map(send, changes))
    answers = [one for one in outcomes if not isinstance(one, TagsimError)]
    return answers, [str(one) for one in outcomes if isinstance(one, TagsimError)]


def _request(action: str, cluster: int = 0, tag: str = "", **body: Any) -> tuple[str, str, Any]:
    rule, own = f"/api/tags/{quote(tag or ' ', safe='')}/rule", f"/api/clusters/{cluster}"
    return {
        "describe": ("PATCH", own, body),
        "merge": ("POST", f"{own}/merge", body),
        "unmerge": ("DELETE", f"{own}/merge", None),
        "rule": ("PUT", rule, body or {"ignore": True}),
        "unrule": ("DELETE", rule, None),
    }[action]
