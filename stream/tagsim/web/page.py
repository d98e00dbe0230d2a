"""The live page's files, each on a route of its own, so that no request names a path on disk."""

from pathlib import Path

from aiohttp import web

FOLDER = Path(__file__).with_name("static")
# Not from `mimetypes`: some systems call scripts plain text there, and browsers then refuse them.
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def page_routes() -> list[web.RouteDef]:
    return [_route(file) for file in sorted(FOLDER.iterdir()) if file.suffix in TYPES]


def _route(file: Path) -> web.RouteDef:
    body = file.read_bytes()

    async def send(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=TYPES[file.suffix], charset="utf-8")

    return web.get("/" if file.name == "index.html" else f"/static/{file.name}", send)
