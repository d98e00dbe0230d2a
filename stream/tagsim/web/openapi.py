"""The OpenAPI description of the routes."""

from collections.abc import Sequence
from importlib.metadata import version
from inspect import Parameter

import msgspec

from tagsim.inputs.limits import MAX_BODY_RECORDS
from tagsim.outputs import Assignment
from tagsim.web.bodies import MAX_BODY_BYTES
from tagsim.web.field_notes import field_notes
from tagsim.web.routes import Route
from tagsim.web.schemas import TEXT, Json, components, ref

REFUSALS = {
    400: "The request is malformed.",
    401: "The token is missing or wrong.",
    403: "The request came from another site's page, or under a foreign host name.",
    404: "There is no such thing.",
    408: "The body stopped arriving.",
    409: "The change conflicts with a pin, a merge or a rule.",
    410: "The cluster was retired.",
    413: f"No body may pass {MAX_BODY_BYTES // 2**20} MiB or {MAX_BODY_RECORDS:,} records.",
    503: "The worker cannot answer now. Send the request again, with this answer's "
    "Idempotency-Key header if it has one.",
}
# The reference's sections, each with its routes' first path segments. The rest are the last.
SECTIONS = {
    "Documents": ["documents", "assign", "search"],
    "Clusters": ["clusters", "tree", "map", "events", "curation"],
    "Stories and trends": ["stories", "trends"],
    "Tags": ["tags", "suggest", "synonyms"],
    "The service": [],
}


def describe(routes: Sequence[Route]) -> Json:
    types = [route.answer for route in routes if not isinstance(route.answer, dict)]
    answers, schemas = components(types)
    for record, notes in field_notes(*types, Assignment).items():
        for name, field in schemas.get(record, {}).get("properties", {}).items():
            field.update({"description": notes[name]} if name in notes else {})
    paths: Json = {}
    for route in routes:
        answer = route.answer if isinstance(route.answer, dict) else answers[route.answer]
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, answer)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "tagsim",
            "version": version("tagsim"),
            "description": "Clusters tagged documents as they arrive. On loopback, a service "
            "without a token needs none. With Basic, the token is the password of any user name.",
        },
        "security": [{"bearer": []}, {"basic": []}, {}],
        "tags": [{"name": name} for name in SECTIONS],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {s: {"type": "http", "scheme": s} for s in ("bearer", "basic")},
        },
    }


def _operation(route: Route, answer: Json) -> Json:
    refusals = [403, *route.refusals] + [401] * (not route.public)
    refusals += [400, 408, 413, 503] if route.body else []
    responses = {"200": _response("OK", answer, route.media)}
    for code in sorted(set(refusals)):
        # A probe answers in its own shape, whether or not all is well.
        is_probe = route.public and code == 503
        responses[str(code)] = _response(REFUSALS[code], answer if is_probe else ref("Error"))
    operation: Json = {"operationId": route.name, "summary": route.summary, "responses": responses}
    segment = route.path.removeprefix("/api/").partition("/")[0]
    operation["tags"] = [next(name for name, own in SECTIONS.items() if segment in own or not own)]
    operation["parameters"] = [
        *(_parameter(p, route.path) for p in route.parameters),
        *route.headers,
    ]
    if route.body:
        lines = {} if route.verb else {"application/x-ndjson": {"schema": TEXT}}
        content = {"application/json": route.body, **lines}
        operation["requestBody"] = {"required": True, "content": content}
    return operation | ({"security": []} if route.public else {})


def _response(description: str, schema: Json, media: str = "application/json") -> Json:
    return {"description": description, "content": {media: {"schema": schema}}}


def _parameter(parameter: Parameter, path: str) -> Json:
    required = parameter.default is Parameter.empty
    default = {} if required else {"default": parameter.default}
    return {
        "name": parameter.name,
        "in": "path" if f"{{{parameter.name}}}" in path else "query",
        "required": required,
        "schema": msgspec.json.schema(parameter.annotation) | default,
    }
