"""The live page's files, each on a route of its own, so that no request names a path on disk."""

from pathlib import Path

from aiohttp import web

from tagsim.web.routes import route
from tagsim.web.schemas import TEXT

FOLDER = Path(__file__).with_name("static")
# Not from `mimetypes`: some systems call scripts plain text there, and browsers then refuse them.
TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def static_routes() -> list[web.RouteDef]:
    return [_route(file) for file in sorted(FOLDER.iterdir()) if file.suffix in TYPES]


def page(name: str = "index.html") -> web.Response:
    return web.Response(text=(FOLDER / name).read_text("utf-8"), content_type="text/html")


@route("/docs", "getReference", TEXT, media="text/html")
async def reference(_: object, request: web.Request) -> web.Response:
    """This reference, for people"""
    return page("reference.html")


def _route(file: Path) -> web.RouteDef:
    body = file.read_bytes()

    async def send(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=TYPES[file.suffix], charset="utf-8")

    return web.get(f"/static/{file.name}", send)
