"""Letting only the user's own page talk to the server."""

import hmac
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

# Any port, since an SSH tunnel may use another. No name that somebody else's DNS could point here.
_HOSTS = ("127.0.0.1", "localhost")
_LONGEST_BODY = 1 << 20  # bytes
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # pictures of people stay out of the browser's disk cache
}

type Next = Callable[[Request], Awaitable[Response]]


def guard(token: str) -> Callable[[Request, Next], Awaitable[Response]]:
    """The token is the first part of every path. A cookie would also go to other ports."""

    async def check(request: Request, answer: Next) -> Response:
        response = _refusal(request, token) or await answer(request)
        response.headers.update(_HEADERS)
        return response

    return check


def _refusal(request: Request, token: str) -> Response | None:
    headers, given = request.headers, request.scope["path"].removeprefix("/").partition("/")[0]
    host = headers.get("host", "")
    if host.partition(":")[0] not in _HOSTS:
        return PlainTextResponse("This page answers only at 127.0.0.1 or localhost.", 403)
    if headers.get("origin") not in (None, f"http://{host}"):
        return PlainTextResponse("Other sites may not use this page.", 403)
    if not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
        return PlainTextResponse("Open the whole address that `cosegnet review` printed.", 403)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LONGEST_BODY:
        return PlainTextResponse("The request is too large.", 413)
    return None
