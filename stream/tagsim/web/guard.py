"""Who may call the service, and JSON for every refusal."""

import hmac
import ipaddress
import logging
from contextlib import suppress

from aiohttp import BasicAuth, web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from tagsim.worker.delivery import Unavailable

log = logging.getLogger(__name__)

MAY_CALL_API = web.RequestKey("may_call_api", bool)
PAGES = ("/", "/docs")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"


def guard(host: str, token: str | None, public: set[str]) -> Middleware:
    local = is_loopback(host)

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if _is_cross_site(request):
            raise web.HTTPForbidden(text="another site's pages may not call this service")
        has_token = bool(token and hmac.compare_digest(_offered_token(request), token.encode()))
        # DNS rebinding: a page whose name points at 127.0.0.1 would pass as same-origin.
        if local and not has_token and not is_loopback(_host_name(request)):
            raise web.HTTPForbidden(text="call this service as localhost, or set a token")
        request[MAY_CALL_API] = has_token or (local and not token)
        if not request[MAY_CALL_API] and request.path not in public:
            raise web.HTTPUnauthorized(
                text="send the service's TAGSIM_TOKEN as a bearer token, or as the password",
                headers={"WWW-Authenticate": 'Basic realm="tagsim"'},
            )
        return await handler(request)

    return check


@web.middleware
async def json_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        response = await handler(request)
    except web.HTTPError as error:
        kept = {n: error.headers[n] for n in ("Allow", "WWW-Authenticate") if n in error.headers}
        reason = _no_route(error) if error is request.match_info.http_exception else error.text
        response = web.json_response({"error": reason}, status=error.status, headers=kept)
    except Unavailable as error:
        response = web.json_response({"error": str(error)}, status=503)
        response.headers["Retry-After"] = "1"
    except web.RequestPayloadError:
        response = web.json_response({"error": "the body cannot be decoded"}, status=400)
    except Exception:
        log.exception("A request failed")
        response = web.json_response({"error": "the worker's log has the cause"}, status=500)
    response.headers.update(HEADERS)
    return response


def _no_route(error: web.HTTPError) -> str:
    if allowed := error.headers.get("Allow"):
        return f"this path takes only {allowed.replace(',', ', ')}; /docs lists the routes"
    return "there is no such route; /docs lists them, and a slash in an id is written %2F"


def _is_cross_site(request: web.Request) -> bool:
    """Following a link to a page is fine. Everything else must come from the page itself."""
    if request.method == "GET" and request.path in PAGES and "Origin" not in request.headers:
        return False
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host


def _host_name(request: web.Request) -> str | None:
    with suppress(ValueError):
        return URL.build(authority=request.host).host
    return None


def _offered_token(request: web.Request) -> bytes:
    header = request.headers.get("Authorization", "")
    scheme, _, credentials = header.partition(" ")
    if scheme.lower() != "bearer":
        try:
            credentials = BasicAuth.decode(header, "utf-8").password
        except ValueError:
            return b""
    return credentials.encode(errors="surrogateescape")
