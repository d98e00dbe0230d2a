"""The routes that change the curation."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar
from uuid import uuid4

import msgspec
from aiohttp import web
from msgspec import UNSET, Meta, Struct, UnsetType
from xxhash import xxh3_64_hexdigest

from tagsim.web.routes import respond, route
from tagsim.web.schemas import TEXT, Json
from tagsim.worker.curating import STATUS
from tagsim.worker.queries import QueryError
from tagsim_core.curation.edits import Edit, Refused, check
from tagsim_core.queries.corrections import Rule
from tagsim_core.queries.summary import Cluster

if TYPE_CHECKING:
    from tagsim.web.api import Api

Id: TypeAlias = Annotated[int, Meta(ge=0, lt=2**31)]
Body = TypeVar("Body")


class Description(Struct, forbid_unknown_fields=True):
    name: str | UnsetType | None = UNSET
    pinned: bool | UnsetType = UNSET


class Merge(Struct, forbid_unknown_fields=True):
    into: Id


class NewRule(Struct, forbid_unknown_fields=True):
    ignore: bool = False
    alias: str | None = None


def _details(method: str, subject: str, body: type | None = None, **example: Any) -> Json:
    schema = {"type": "integer", "minimum": 0} if subject == "id" else TEXT
    details = {
        "verb": method,
        "refusals": [400, 404, 409, 503] + [410] * (subject == "id"),
        "headers": [{"name": subject, "in": "path", "required": True, "schema": schema}],
    }
    if body:
        (described,) = msgspec.json.schema(body)["$defs"].values()
        return details | {"body": {"schema": described, "example": example}}
    return details


@route(
    "/api/clusters/{id}",
    "describeCluster",
    Cluster,
    **_details("PATCH", "id", Description, name="Baking", pinned=True),
)
async def describe(api: "Api", request: web.Request) -> web.Response:
    """Name or pin a cluster; a null name and a false pin undo that"""
    body = await _body(api, request, Description)
    if body == Description():
        raise web.HTTPBadRequest(text='send {"name": ...} or {"pinned": ...}')
    name = None if body.name is UNSET else body.name or ""
    pinned = None if body.pinned is UNSET else body.pinned
    return await _made(api, request, Edit("describe", _id(request), name, pinned))


@route("/api/clusters/{id}/merge", "mergeCluster", Cluster, **_details("POST", "id", Merge, into=1))
async def merge(api: "Api", request: web.Request) -> web.Response:
    """Merge a cluster into another, for good; answers with that one"""
    into = (await _body(api, request, Merge)).into
    return await _made(api, request, Edit("merge", _id(request), into=into))


@route("/api/clusters/{id}/merge", "unmergeCluster", Cluster, **_details("DELETE", "id"))
async def unmerge(api: "Api", request: web.Request) -> web.Response:
    """Undo the merge of this cluster; answers with it, under a new id"""
    return await _made(api, request, Edit("unmerge", _id(request)))


@route("/api/tags/{tag}/rule", "setRule", Rule, **_details("PUT", "tag", NewRule, alias="baking"))
async def set_rule(api: "Api", request: web.Request) -> web.Response:
    """Ignore a tag, or read it as another, also in what was already learned"""
    body = await _body(api, request, NewRule)
    if body.ignore == (body.alias is not None):
        advice = 'send either {"ignore": true} or {"alias": ...}; DELETE removes a rule'
        raise web.HTTPBadRequest(text=advice)
    return await _made(api, request, Edit("rule", tag=request.match_info["tag"], alias=body.alias))


@route("/api/tags/{tag}/rule", "deleteRule", Rule, **_details("DELETE", "tag"))
async def delete_rule(api: "Api", request: web.Request) -> web.Response:
    """Give a tag its own meaning back"""
    return await _made(api, request, Edit("unrule", tag=request.match_info["tag"]))


async def _body(api: "Api", request: web.Request, kind: type[Body]) -> Body:
    if not (body := await api.bodies.read(request)):
        raise web.HTTPBadRequest(text="the body is missing: send a JSON object")
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise web.HTTPBadRequest(text=f"the body is not valid: {str(error)[:200]}") from None


def _id(request: web.Request) -> int:
    try:
        return int(msgspec.convert(request.match_info["id"], Id, strict=False))
    except msgspec.ValidationError:
        raise web.HTTPNotFound(text="no cluster has had this id") from None


async def _made(api: "Api", request: web.Request, edit: Edit) -> web.Response:
    """With the same key, a repeated request gets the first one's answer."""
    try:
        check(edit)
        key = request.headers.get("Idempotency-Key") or uuid4().hex
        edit = replace(edit, id=xxh3_64_hexdigest(ascii((key, edit)).encode()))
        return respond(await api.worker.curate(edit))
    except Refused as error:
        return respond({"error": str(error)}, STATUS[error.kind])
    except QueryError as error:
        return respond({"error": str(error)}, error.status)
