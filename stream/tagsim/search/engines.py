"""Where a request or a search engine's response keeps its results."""

import re
from difflib import get_close_matches
from typing import Any

import jmespath

from tagsim.search.records import CONTENT_FIELDS, TEXT_SYNONYMS, Settings, filled
from tagsim.text.errors import BadRequest

SETTINGS = Settings.__struct_fields__
_REQUEST_FIELDS = ("id", "query", *SETTINGS)
_OWN_LISTS = ("documents", "results", "items")
_ENGINE_LISTS = (
    "hits.hits",  # Elasticsearch, OpenSearch
    "response.docs",  # Solr
    "hits",  # Meilisearch, Algolia, Typesense
    "root.children",  # Vespa
    "webPages.value",  # Bing
    "value",  # Azure AI Search
    "web.results",  # Brave
    "organic_results",  # SerpApi
    "organic",  # Serper
    "query.search",  # MediaWiki
    "responses",  # Elasticsearch's _msearch
)
_QUERY = (
    "[query, query.original, responseHeader.params.q, request_params.q, queryContext.originalQuery,"
    " queries.request[0].searchTerms, search_parameters.q, searchParameters.q]"
    " | [?type(@) == 'string'] | [0]"
)
_BODIES = ("fields", "document", "_source")
_SYNONYMS = {"id": ("_id", "objectID", "pageid"), "title": ("name", "headline")}
# An index that leaves long texts out of its hits shows their best parts in `highlight`.
_OTHER_TEXT = jmespath.compile(
    "[overview || excerpt || highlight.*[]][] | [?type(@) == 'string'] || `null`"
)
_SETTING_NAME = re.compile(r"k|algorithm|threshold|(?!_).*cluster.*", re.IGNORECASE)


def unwrapped(value: Any) -> tuple[dict[str, Any] | None, list[Any]]:
    """A JSON value as a request's own fields, if it has a list of records, and the records.

    Raises `BadRequest` for an unknown setting.
    """
    if not isinstance(value, dict):
        return None, value if isinstance(value, list) else [value]
    paths = _OWN_LISTS + (_ENGINE_LISTS if value.keys().isdisjoint(CONTENT_FIELDS) else ())
    for path in paths:
        if (
            path.partition(".")[0] in value
            and type(records := jmespath.search(path, value)) is list
        ):
            fields = filled(value)
            is_request = path == "documents" or (path in _OWN_LISTS and "method" in fields)
            _check_settings(fields.keys() - {path, *_REQUEST_FIELDS}, is_request)
            if path != "documents":
                fields["query"] = jmespath.search(_QUERY, value)
                records = [hit for record in records for hit in _hits(record)]
            return filled({name: fields.get(name) for name in _REQUEST_FIELDS}), records
    return None, [value]


def _check_settings(others: set[str], is_request: bool) -> None:
    """An engine's response has fields of its own, so there only a likely setting is an error."""
    for name in sorted(others):
        is_misspelt = get_close_matches(name[:40], SETTINGS, cutoff=0.8)
        if is_request or is_misspelt or _SETTING_NAME.fullmatch(name[:40]):
            known = ", ".join(_REQUEST_FIELDS)
            raise BadRequest(f"unknown setting {name[:40]!r}; expected any of: {known}")


def _hits(record: Any) -> list[Any]:
    """The answer to several searches at once lists a response for each, in the place of hits."""
    if isinstance(record, dict) and "hits" in record and record.keys().isdisjoint(CONTENT_FIELDS):
        hits = jmespath.search("not_null(hits.hits, hits)", record)
        if type(hits) is list:
            query = filled({"query": jmespath.search(_QUERY, record)})
            return [query | _flat(hit) if isinstance(hit, dict) else hit for hit in hits]
    return [_flat(record)]


def _flat(hit: Any) -> Any:
    """A hit, with its document's fields beside its own and under the usual names."""
    if not isinstance(hit, dict):
        return hit
    fields = dict(hit)
    if hit.keys().isdisjoint(CONTENT_FIELDS):
        for name in _BODIES:
            fields |= hit[name] if isinstance(hit.get(name), dict) else {}
    fields = {n.lower(): fields[n] for n in fields if n.lower() in CONTENT_FIELDS} | fields
    if isinstance(tags := fields.get("tags"), list):
        fields["tags"] = [tag.get("name") if isinstance(tag, dict) else tag for tag in tags]
    for name, synonyms in _SYNONYMS.items():
        for synonym in filter(fields.__contains__, synonyms):
            fields.setdefault(name, fields[synonym])
    if fields.keys().isdisjoint(("text", "html", *TEXT_SYNONYMS)):
        fields |= filled({"text": _OTHER_TEXT.search(fields)})
    # Solr gives a list for any field that may have several values.
    for name in set(CONTENT_FIELDS) - {"tags"}:
        if isinstance(texts := fields.get(name), list) and all(type(t) is str for t in texts):
            fields[name] = "\n".join(texts)
    return fields


def check_content(records: list[Any]) -> None:
    """Hits whose words are all under other names must not pass for results without words."""
    if all(isinstance(r, dict) and r.keys().isdisjoint(CONTENT_FIELDS) for r in records):
        names = dict.fromkeys(name for record in records for name in record)
        if names.keys() - {"id", "query"}:
            raise BadRequest(
                "expected results with a text, title, html or tags, got only the fields "
                f"{list(names)!r:.300}. Rename one, or pass --text-field to tagsim search"
            )
