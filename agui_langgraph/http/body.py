"""Reading a JSON body within the limits on its size and on the time that it takes to arrive."""

import asyncio
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request

from agui_langgraph.http.scanner import Scanner, mask_escapes
from agui_langgraph.http.shape import MAX_DEPTH, fit_items, too_deep, too_large
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.protocol.pacing import pause_if_long

# How much is scanned before other requests get a turn.
_PIECE_BYTES = 64 * 1024
# How deeply pydantic's JSON parser lets values nest.
_PARSER_DEPTH = 200
# Half of a surrogate pair, which JavaScript leaves when it cuts a string inside an emoji.
_LONE_SURROGATE = re.compile(
    rb"\\u[dD](?:[89abAB]\w\w(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]\w\w\\u[dD])[c-fC-F]\w\w)"
)


@dataclass(frozen=True)
class Body:
    value: Any
    # A digest of its bytes, to recognise the same request if it is sent again.
    fingerprint: str
    # Set if its oldest messages were skipped. Raise this 413 unless the stored thread can stand in for them.
    deferred_refusal: RequestError | None


@dataclass(eq=False)
class _Upload:
    timer: asyncio.Timeout
    size: int = 0
    is_evicted: bool = False


class BodyReader:
    """Reads bodies. Those that are still arriving share `Limits.total_upload_bytes`."""

    def __init__(self, limits: Limits, *, may_skip: bool = False) -> None:
        """With `may_skip`, a body past the limits loses its oldest messages rather than be refused."""
        self._limits = limits
        self._may_skip = may_skip
        # The name of the limit on the bytes that may arrive.
        self._size_limit = (
            "resent_bytes" if may_skip and limits.resent_bytes > limits.body_bytes else "body_bytes"
        )
        self._uploads: set[_Upload] = set()
        self._held = 0

    async def read(self, request: Request) -> Body:
        """Raises `RequestError`."""
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        # This check also prevents cross-site request forgery: a browser sends JSON's content type to another
        # origin only if CORS allows it.
        if media_type != "application/json":
            message = "Content-Type: must be application/json."
            raise RequestError(415, "unsupported_media_type", message, field="Content-Type")
        declared = request.headers.get("content-length", "")
        self._check_size(int(declared[:20]) if declared.isdecimal() else 0)
        upload = _Upload(asyncio.timeout(min(self._limits.upload_stall, self._limits.upload_time)))
        try:
            async with upload.timer:
                self._uploads.add(upload)
                scanner, fingerprint = await self._receive(request, upload)
        except TimeoutError:
            raise _evicted() if upload.is_evicted else _timed_out() from None
        except ClientDisconnect:
            raise RequestError(400, "invalid_json", "The body was cut off.", field="body") from None
        finally:
            self._forget(upload)
        async with pause_if_long():
            value, deferred_refusal = await _parse(scanner.json(), self._limits), scanner.deferred_refusal
        if fit_items(value, self._limits, may_skip=self._may_skip):
            deferred_refusal = deferred_refusal or too_large(self._limits, "body_items")
        return Body(value, fingerprint, deferred_refusal)

    async def _receive(self, request: Request, upload: _Upload) -> tuple[Scanner, str]:
        limits, loop = self._limits, asyncio.get_running_loop()
        deadline = loop.time() + limits.upload_time
        scanner, digest, received = Scanner(limits, may_skip=self._may_skip), hashlib.sha256(), 0
        async for chunk in request.stream():
            self._check_size(received := received + len(chunk))
            for start in range(0, len(chunk), _PIECE_BYTES):
                digest.update(piece := chunk[start : start + _PIECE_BYTES])
                scanner.add(piece)
                for _ in scanner.scan():
                    await asyncio.sleep(0)  # lets other requests run
                self._account(upload, scanner.size)
            if chunk and not upload.is_evicted:
                upload.timer.reschedule(min(loop.time() + limits.upload_stall, deadline))
        return scanner, digest.hexdigest()

    def _check_size(self, size: int) -> None:
        if size > getattr(self._limits, self._size_limit):
            raise too_large(self._limits, self._size_limit)

    def _account(self, upload: _Upload, size: int) -> None:
        """Note an upload's size, and evict the largest uploads while the total is over the limit.

        If the newest were evicted instead, a few idle uploads could lock everyone else out.
        """
        if upload.is_evicted:
            raise _evicted()
        self._held += size - upload.size
        upload.size = size
        while self._held > max(self._limits.total_upload_bytes, self._limits.body_bytes):
            largest = max(self._uploads, key=lambda each: each.size)
            self._forget(largest)
            largest.is_evicted = True
            if not largest.timer.expired():
                largest.timer.reschedule(0)

    def _forget(self, upload: _Upload) -> None:
        if upload in self._uploads:
            self._uploads.remove(upload)
            self._held -= upload.size


async def _parse(json: bytearray, limits: Limits) -> Any:
    """Parse the body, mending lone surrogates if need be. Other requests get a turn between attempts."""
    with suppress(ValueError):
        return _parse_within_depth(json)
    await asyncio.sleep(0)
    await _replace_lone_surrogates(json, most=limits.body_items)
    with suppress(ValueError):
        return _parse_within_depth(json)
    await asyncio.sleep(0)
    # Parse once more without our limit on depth, to tell invalid JSON from JSON that is only too deep.
    try:
        from_json(json, allow_inf_nan=False)
    except ValueError as error:
        raise RequestError(
            400, "invalid_json", f"The body is not valid JSON: {error}.", field="body"
        ) from None
    raise too_deep()


def _parse_within_depth(json: bytearray) -> Any:
    """Enforce `MAX_DEPTH` with the parser's own, higher limit, by first wrapping the body in arrays."""
    spare = _PARSER_DEPTH - MAX_DEPTH
    value = from_json(b"".join((b"[" * spare, json, b"]" * spare)), allow_inf_nan=False)
    for _ in range(spare):
        [value] = value
    return value


async def _replace_lone_surrogates(json: bytearray, most: int) -> None:
    """UTF-8 cannot hold a lone surrogate, so each becomes U+FFFD, as in a browser. Gives up after `most`."""
    masked = bytes(mask_escapes(json))
    for start in range(0, len(masked), _PIECE_BYTES):
        await asyncio.sleep(0)
        end = start + _PIECE_BYTES
        # The search reads on past the piece, to see both halves of a pair that begins in it.
        for found in _LONE_SURROGATE.finditer(masked, start, end + len(rb"\ud83d\ude00")):
            if found.start() < end:
                json[found.start() : found.end()] = rb"\ufffd"
                most -= 1
        if most < 0:
            return


def _timed_out() -> RequestError:
    message = "The body arrived too slowly (Limits.upload_stall, Limits.upload_time)."
    return RequestError(408, "upload_timeout", message, field="body")


def _evicted() -> RequestError:
    return RequestError(
        503, "too_many_uploads", "Too many large bodies are arriving (Limits.total_upload_bytes)."
    )
