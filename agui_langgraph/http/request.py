"""Reading a request: who sent it, and its JSON body."""

import inspect
from typing import Any

from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import encode
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.settings import Settings

_RETRY_AFTER = "1"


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


async def read_json(request: Request, limit: int) -> Any:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    # Also what keeps other sites' pages out: a browser sends this type across origins only if CORS allows it.
    if media_type != "application/json":
        message = "Content-Type: must be application/json."
        raise RequestError(415, "unsupported_media_type", message, field="Content-Type")
    too_large = RequestError(
        413, "body_too_large", f"The body is over {limit} bytes (Limits.body_bytes).", field="body"
    )
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
        return from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise RequestError(
            400, "invalid_json", f"The body is not valid JSON: {error}.", field="body"
        ) from None
    except ClientDisconnect:
        raise RequestError(400, "invalid_json", "The body was cut off.", field="body") from None


def json_response(body: Any, status: int = 200) -> Response:
    headers = {"cache-control": "no-store", **({"retry-after": _RETRY_AFTER} if status == 503 else {})}
    return Response(encode(body), status, headers, "application/json")
