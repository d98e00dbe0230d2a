"""The web application: the routes and the live page's files behind one guard."""

import logging
from functools import partial

from aiohttp import web

from tagsim.web import curation as curation  # It adds its routes.
from tagsim.web.api import Api
from tagsim.web.guard import guard, is_loopback, json_errors
from tagsim.web.page import static_routes
from tagsim.web.routes import ROUTES
from tagsim.worker.gauges import Gauges
from tagsim.worker.loop import Worker
from tagsim.worker.searcher import Searcher

log = logging.getLogger(__name__)


def build_site(worker: Worker, searcher: Searcher, host: str, token: str | None) -> web.Application:
    if not (is_loopback(host) or token):
        log.warning("Without TAGSIM_TOKEN, only health and metrics without tags answer on %s", host)
    worker.metrics.registry.register(Gauges(worker))
    public = {route.path for route in ROUTES if route.public}
    site = web.Application(middlewares=[json_errors, guard(host, token, public)])
    api = Api(worker, searcher)
    for route in ROUTES:
        path = route.path.replace("{tag}", "{tag:(?s:.+)}")  # A tag may hold a slash or a newline.
        path = path.replace("{id}", "{id:[^/]+}")  # And a document's id may hold braces.
        site.add_routes([web.route(route.method, path, partial(route.handler, api))])
    site.add_routes(static_routes())
    return site
