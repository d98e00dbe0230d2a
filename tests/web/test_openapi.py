"""The OpenAPI description, against the router and a running service."""

import time

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

from tagsim.inputs.options import InputOptions
from tagsim.web import site
from tagsim.web.openapi import describe
from tagsim.web.routes import ROUTES
from tagsim.worker.loop import Worker
from tagsim.worker.metrics import Metrics
from tagsim.worker.searcher import Searcher
from tagsim_core.options import Options
from tests.support.documents import topical
from tests.support.processes import Service, eventually, free_port

DESCRIPTION = describe(ROUTES)
OPERATIONS = {
    (method.upper(), path): operation
    for path, methods in DESCRIPTION["paths"].items()
    for method, operation in methods.items()
}
AUTHORISED = {"Authorization": "Bearer sesame"}
# A field that the description does not know must fail these tests, though not a client.
CLOSED = {
    name: schema | {"additionalProperties": False}
    for name, schema in DESCRIPTION["components"]["schemas"].items()
}


def check(schema, value):
    Draft202012Validator(schema | {"components": {"schemas": CLOSED}}).validate(value)


def call(service, method, route, path=None, body=None, headers=AUTHORISED):
    """Make a request, check the answer against the description, and return its status."""
    status, answer, received = service.request(method, path or route, body, headers)
    content = OPERATIONS[method, route]["responses"][str(status)]["content"]
    check(content[received.get_content_type()]["schema"], answer)
    assert answer or route == "/api/trends"
    return status


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("openapi"), env={"TAGSIM_TOKEN": "sesame"})
    try:
        documents = [*topical(600), {"tags": ["bread-2"]}]
        assert call(service.ready(), "POST", "/api/documents", body=documents) == 200
        yield service
    finally:
        service.kill()


def test_the_description_is_valid():
    OpenAPIV31SpecValidator(DESCRIPTION).validate()


def test_it_has_exactly_the_routes_of_the_site():
    worker = Worker(Options(), InputOptions(), 30, time, Metrics())
    built = site.build_site(worker, Searcher(worker.metrics), "127.0.0.1", None)
    routes = {(route.method, route.resource.canonical) for route in built.router.routes()}
    assert OPERATIONS.keys() == {
        (method, path) for method, path in routes if method != "HEAD" and "/static/" not in path
    }


@pytest.mark.parametrize("path", ["/openapi.json", "/api/openapi.json"])
def test_it_is_served(service, path):
    assert service.request("GET", path, headers=AUTHORISED)[1] == DESCRIPTION


CHANGES = [key for key in OPERATIONS if key[0] != "GET" and "{" in key[1]]


@pytest.mark.parametrize(("method", "route"), [key for key in OPERATIONS if key not in CHANGES])
def test_every_operation_answers_as_described(service, method, route):
    operation, body = OPERATIONS[method, route], None
    if method == "POST":
        content = operation["requestBody"]["content"]["application/json"]
        check(content["schema"], body := content["example"])
    listing, key = ("stories", "story") if "stories" in route else ("clusters", "cluster")
    id = service.request("GET", f"/api/{listing}", headers=AUTHORISED)[1][0][key]
    id = "d7" if route.startswith("/api/documents") else id
    path = route.format(id=id, tag="bread1") + ("?tag=bread1" if "suggest" in route else "")
    assert call(service, method, route, path, body) == 200
    is_open = operation.get("security") == []
    assert call(service, method, route, path, body, headers={}) == (200 if is_open else 401)


def test_every_change_and_its_undoing_answer_as_described(service):
    assert len(CHANGES) == 5
    for method, route in CHANGES:
        body = None
        if method != "DELETE":
            content = OPERATIONS[method, route]["requestBody"]["content"]["application/json"]
            check(content["schema"], body := content["example"])
        path = route.format(id=2 if "merge" in route else 1, tag="bread1")
        assert call(service, method, route, path, body, headers={}) == 401
        assert call(service, method, route, path, body) == 200
        assert call(service, "GET", "/api/curation") == 200


@pytest.mark.parametrize(
    ("status", "method", "route", "path", "body"),
    [
        (404, "GET", "/api/clusters/{id}", "/api/clusters/9999", None),
        (404, "GET", "/api/tags/{tag}", "/api/tags/unheard", None),
        (400, "GET", "/api/tags/{tag}", "/api/tags/bread1?limit=0", None),
        (400, "GET", "/api/suggest", None, None),
        (200, "GET", "/api/suggest", "/api/suggest?tag=unheard", None),
        (200, "POST", "/api/assign", None, [{"tags": ["unheard"]}, 7]),
        (200, "POST", "/api/documents", None, [{"id": "d1", "deleted": True}, 7]),
        (400, "POST", "/api/documents", None, b"{"),
        (400, "POST", "/api/search", None, b"{"),
    ],
)
def test_refusals_and_misses_are_as_described(service, status, method, route, path, body):
    assert call(service, method, route, path, body) == status


def test_a_worker_without_its_broker_answers_as_described(serve):
    waiting = serve("--brokers", f"127.0.0.1:{free_port()}")
    eventually(lambda: waiting.status_of("/healthz"))
    assert call(waiting, "GET", "/api/status") == 200
    for route in ("/readyz", "/api/clusters", "/api/map", "/api/events"):
        assert call(waiting, "GET", route) == 503
