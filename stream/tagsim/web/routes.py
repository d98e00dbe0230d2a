"""The one table of routes, from which both the router and the OpenAPI description are made."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from inspect import Parameter, getdoc, signature
from typing import Any, TypeAlias, TypeVar

import msgspec
from aiohttp import web

from tagsim.web.schemas import Json
from tagsim.worker import document_queries  # noqa: F401  It adds to READS.
from tagsim.worker.queries import READS, QueryError, Tags

Handler: TypeAlias = Callable[[Any, web.Request], Awaitable[web.StreamResponse]]
Method = TypeVar("Method", bound=Handler)


@dataclass(frozen=True)
class Route:
    path: str
    name: str
    summary: str
    handler: Handler
    """It is given the `Api` and the request."""
    answer: Any
    """A type, or a JSON Schema."""
    refusals: Sequence[int] = ()
    parameters: Sequence[Parameter] = ()
    body: Json | None = None
    """Its schema and an example. A route with a body takes POST, and any other GET."""
    verb: str | None = None
    """The method, if it is another."""
    headers: Sequence[Json] = ()
    media: str = "application/json"
    public: bool = False
    """Whether it answers without the token."""

    @property
    def method(self) -> str:
        return self.verb or ("POST" if self.body else "GET")


ROUTES: list[Route] = []


def route(path: str, name: str, answer: Any, **details: Any) -> Callable[[Method], Method]:
    """Enter a method of `Api` in the table. Its docstring is the summary."""

    def register(handler: Method) -> Method:
        ROUTES.append(Route(path, name, getdoc(handler) or "", handler, answer, **details))
        return handler

    return register


def respond(value: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


def _reading(path: str, name: str, query: Callable[..., Awaitable[Any]]) -> Route:
    _, *parameters = signature(query).parameters.values()
    names = [p.name for p in parameters if f"{{{p.name}}}" not in path]

    async def handler(api: Any, request: web.Request) -> web.Response:
        try:
            # A client that pages by another name would get the first page for ever.
            if "after" in names and (unknown := request.query.keys() - names):
                raise QueryError(400, f"{min(unknown)} is not known here: use {', '.join(names)}")
            arguments = {p.name: _argument(request, p) for p in parameters}
            return respond(await query(api.queries, **arguments))
        except QueryError as error:
            return respond({"error": str(error)}, error.status)

    can_end = "{id}" in path and "/documents/" not in path
    refusals = [503] + [400] * bool(parameters) + [404] * ("{" in path) + [410] * can_end
    answer = signature(query).return_annotation
    return Route(path, name, getdoc(query) or "", handler, answer, refusals, parameters)


def _argument(request: web.Request, parameter: Parameter) -> Any:
    name, in_path = parameter.name, parameter.name in request.match_info
    if not in_path and name not in request.query:
        if parameter.default is Parameter.empty:
            raise QueryError(400, f"{name} is missing: add ?{name}=...")
        return parameter.default
    texts = [request.match_info[name]] if in_path else request.query.getall(name)
    try:
        given = texts if parameter.annotation is Tags else texts[0]
        return msgspec.convert(given, parameter.annotation, strict=False)
    except msgspec.ValidationError as error:
        schema = msgspec.json.schema(parameter.annotation)
        expected = schema.get("anyOf", [schema])[0]
        advice = ", ".join(expected.get("enum", ())) or expected.get("description")
        advice = f"Examples: {advice}" if advice else error
        raise QueryError(404 if in_path else 400, f"{name} is not valid. {advice}") from None


ROUTES += [_reading(path, *read) for path, read in READS.items()]
