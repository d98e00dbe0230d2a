"""A report: the live page in one file, with the API's answers inside it."""

import json
import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, TypeAlias
from urllib.parse import quote

from tagsim.errors import TagsimError
from tagsim.web.page import FOLDER, TYPES

Ask: TypeAlias = Callable[..., Any]
"""Takes a reading route's path and arguments, and returns its answer as JSON values."""

# These keep a report small enough to send. So many tags and stories are listed, and so many of
# each have their details too.
LISTED, DETAILED = 1000, 150
TYPICAL_DOCUMENTS, RELATED_TAGS, LABEL_TAGS = 5, 12, 3
RISERS_PER_PERIOD, MAX_RISERS = 3, 300
MAX_FIELD_LENGTH = 2000
# A history of up to so many days is told in this period, and a longer one by month.
PERIODS = {"hour": 2, "day": 60, "week": 365}
POLICY = "default-src 'none'; script-src 'unsafe-inline' data:; style-src data:; img-src data:"


def report_html(ask: Ask, title: str, time: datetime) -> str:
    """Raises what `ask` raises."""
    answers = _Answers(ask)
    period = answers.gather()
    content = {"title": title, "time": time.isoformat(), "period": period, "answers": answers}
    modules = {file.name: _data_url(file.name) for file in sorted(FOLDER.glob("*.js"))}
    head = [
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}" />',
        f'<script type="importmap">{_json({"imports": modules})}</script>',
        f'<script type="application/json" id="report">{_json(content)}</script>',
    ]
    page = (FOLDER / "index.html").read_text("utf-8")
    page = re.sub(r'(?<=")static/([\w.]+)', lambda match: _data_url(match[1]), page)
    return page.replace("<title>", "\n".join([*head, "<title>"]), 1)


class _Answers(dict[str, Any]):
    """What the page's views ask for, by the path under /api, without its query."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def gather(self) -> str | None:
        """Returns the period by which the trends are told, if the documents have times."""
        clusters, times = self._add("clusters"), []
        self._add("map")
        self._add("tree")
        for id in (cluster["cluster"] for cluster in clusters):
            history = self._add_members("clusters", id)
            times += [datetime.fromisoformat(point["time"]) for point in history]
        span = max(times) - min(times) if times else timedelta()
        period = next((name for name, days in PERIODS.items() if span.days < days), "month")
        risers = self._add("trends", by=period, limit=RISERS_PER_PERIOD)
        self["trends"] = risers = sorted(risers, key=lambda riser: -riser["trend"])[:MAX_RISERS]
        for story in self._add("stories", limit=LISTED)[:DETAILED]:
            self._add_members("stories", story["story"])
        self.update({f"stories/{story['story']}": story for story in self["stories"]})
        named = [tag for cluster in clusters for tag in cluster["tags"][:LABEL_TAGS]]
        self._add_tags([tag["tag"] for tag in named + risers if tag["tag"]])
        # Last, so that a service that has gone away meanwhile is noticed.
        self._add("overview")
        return period if times else None

    def _add_members(self, kind: str, id: int) -> list[Any]:
        """Add its history and typical documents, and return the history's points."""
        # In a running service it may have ended since it was listed.
        with suppress(TagsimError):
            path = kind + "/{id}/"
            typical = self._add(path + "documents", id=id, order="typical", limit=TYPICAL_DOCUMENTS)
            typical["documents"] = [_shortened(document) for document in typical["documents"]]
            for document in typical["documents"]:
                self._keep("documents/{id}", document, id=document["id"])
            return list(self._add(path + "history", id=id)["points"])
        return []

    def _add_tags(self, first: list[str]) -> None:
        listed = {tag["tag"]: tag for tag in self._add("tags", limit=LISTED)["tags"]}
        for tag in list(dict.fromkeys([*first, *listed]))[:DETAILED]:
            with suppress(TagsimError):
                detail = self._add("tags/{tag}", tag=tag, limit=RELATED_TAGS)
                listed.setdefault(tag, detail)
                self._add("tags/{tag}/history", tag=tag)
        self["tags"] = {"tags": list(listed.values())}
        for tag, found in listed.items():
            self._keep("tags/{tag}", found, tag=tag)

    def _add(self, path: str, **arguments: Any) -> Any:
        return self._keep(path, self._ask(f"/api/{path}", **arguments), **arguments)

    def _keep(self, path: str, answer: Any, **arguments: Any) -> Any:
        """Quoted as the page's `encodeURIComponent` does it. The first answer for a path stays."""
        quoted = {name: quote(str(value), safe="!'()*") for name, value in arguments.items()}
        return self.setdefault(path.format(**quoted), answer)


def _shortened(document: dict[str, Any]) -> dict[str, Any]:
    """Each kept field once, and only the start of a long one."""
    own = {name: document[name] for name in ("id", "cluster", "story", "time", "tags")}
    return own | {"fields": {name: _start(value) for name, value in document["fields"].items()}}


def _start(value: object) -> object:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if len(text) <= MAX_FIELD_LENGTH else f"{text[:MAX_FIELD_LENGTH]}…"


def _data_url(name: str) -> str:
    """A module in such a URL has no folder, so it imports by the names in the import map."""
    file = FOLDER / name
    content = b64encode(file.read_bytes().replace(b'from "./', b'from "')).decode()
    return f"data:{TYPES[file.suffix]};charset=utf-8;base64,{content}"


def _json(value: object) -> str:
    """Without any `<`, nobody's text can end the script element that holds it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
