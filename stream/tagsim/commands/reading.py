"""What the commands that read a model share."""

import asyncio
import re
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote, urlencode

import click
import msgspec

from tagsim.commands.connection_options import state_option, token_option, url_option
from tagsim.commands.input_options import renaming_options
from tagsim.commands.options import bundle, option
from tagsim.errors import TagsimError
from tagsim.inputs.options import InputOptions
from tagsim.service.settings import ServiceSettings

if TYPE_CHECKING:
    from tagsim.client import Client
    from tagsim.worker.queries import Queries

LOCAL_URL = f"http://{ServiceSettings.host}:{ServiceSettings.port}"


def check_text(arguments: object) -> None:
    """Python reads a command line's undecodable bytes as surrogates, which JSON cannot hold."""
    try:
        msgspec.json.encode(arguments)
    except UnicodeEncodeError:
        raise TagsimError("The arguments are not valid UTF-8.") from None


@dataclass(frozen=True)
class Where:
    """A service if there is a URL, else a folder if there is one, else the local service."""

    state: Path | None = None
    url: str | None = None
    token: str | None = field(default=None, repr=False)
    aliases: tuple[str, ...] = ()
    ignored_tags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        InputOptions(aliases=self.aliases, ignored_tags=self.ignored_tags)

    def ask(self, path: str, **arguments: Any) -> Any:
        """The answer of one of the API's reading routes, as JSON values."""
        check_text(arguments)
        if self.state and not self.url:
            from tagsim.worker import document_queries  # noqa: F401  It adds to READS.
            from tagsim.worker.queries import READS

            answer = cast("Coroutine[None, None, Any]", READS[path][1](self._queries, **arguments))
            return msgspec.to_builtins(asyncio.run(answer))
        named = {
            name: quote(str(arguments.pop(name)), safe="") for name in re.findall(r"{(\w+)}", path)
        }
        query = urlencode(arguments, doseq=True)
        return self.client().call(f"{path.format(**named)}?{query}")

    def client(self) -> "Client":
        from tagsim.client import Client

        hint = "" if self.url else "\nName a model's folder with --state, or a service with --url."
        return Client(self.url or LOCAL_URL, self.token, hint)

    @cached_property
    def _queries(self) -> "Queries":
        """Of the folder, which is read once."""
        from tagsim.inputs.validation.renaming import renaming
        from tagsim.state.folder import open_folder
        from tagsim.state.schema import Head
        from tagsim.state.transfer import load
        from tagsim.worker.announcer import Announcing
        from tagsim.worker.leader import Leader
        from tagsim.worker.queries import Queries
        from tagsim_core.engine.by_count import ByCount

        with open_folder(cast(Path, self.state), write=False) as store:
            loaded = asyncio.run(load(store))
        # As of the last document, however long ago that was.
        head = Head(
            loaded.learner.options, last_arrival=time.time(), curation=loaded.learner.curation
        )
        leader = Leader(None, loaded, head, ByCount(loaded.learner), time, Announcing())
        return Queries(leader, renaming(self.aliases, self.ignored_tags).renamed)


where_options = bundle("where", Where, state_option, url_option, token_option)
tag_query_options = bundle(
    "where", Where, state_option, url_option, token_option, *renaming_options
)
limit_option = option(
    "--limit", type=click.IntRange(1, 1000), metavar="N", default=20, help="Tags to list."
)
