"""What the routes share: identifying the caller, reading small inputs, and answering with JSON."""

import inspect
from dataclasses import replace
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from agui_langgraph.http.body import BodyReader
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import encode
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.settings import Settings

_RETRY_AFTER = "1"
_SMALL_BODY_BYTES = 64 * 1024


async def identify(request: Request, settings: Settings) -> Caller:
    if settings.authenticate is None:
        return Caller()
    if inspect.iscoroutinefunction(settings.authenticate):
        caller = await settings.authenticate(request)
    else:
        # Sync code may block, on a database say.
        caller = await run_in_threadpool(settings.authenticate, request)
        caller = await caller if inspect.isawaitable(caller) else caller
    # Returning None for a bad token must not let the request in.
    if not isinstance(caller, Caller):
        raise TypeError(
            f"authenticate must return a Caller or raise HTTPException, not {type(caller).__name__}."
        )
    return caller


async def read_json(request: Request, limits: Limits) -> Any:
    """A body that holds a few short fields."""
    small = replace(limits, body_bytes=min(limits.body_bytes, _SMALL_BODY_BYTES))
    return (await BodyReader(small).read(request)).value


def positive_integer(request: Request, name: str) -> int | None:
    """An optional parameter of the query string."""
    text = request.query_params.get(name, "").strip()
    if text and not (text.isdecimal() and len(text) <= 18 and int(text) > 0):
        raise RequestError.bad_field(name, "must be a positive whole number.")
    return int(text) if text else None


def json_response(body: Any, status: int = 200) -> Response:
    headers = {"cache-control": "no-store", **({"retry-after": _RETRY_AFTER} if status in (429, 503) else {})}
    return Response(encode(body), status, headers, "application/json")
