"""Reading a JSON body within the limits on its size and on the time that it takes to arrive."""

import asyncio
import hashlib
import re
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request

from agui_langgraph.http.scanner import Scanner, mask_escapes
from agui_langgraph.http.shape import MAX_DEPTH, check_values, fit_items, too_large
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.limits import Limits

# A body of at most this size is parsed unscanned, and a larger one is scanned in pieces of this size.
_PIECE_BYTES = 64 * 1024
# Half of a surrogate pair, which JavaScript leaves when it cuts a string inside an emoji.
_LONE_SURROGATE = re.compile(
    rb"\\u[dD](?:[89abAB]\w\w(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]\w\w\\u[dD])[c-fC-F]\w\w)"
)


@dataclass(frozen=True)
class Body:
    value: Any
    # A digest of its bytes, to know a repeat.
    fingerprint: str
    # If its oldest messages were skipped: the refusal to give should the thread not have them.
    excess: RequestError | None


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
        self._most_bytes = max(limits.body_bytes, limits.resent_bytes if may_skip else 0)
        self._uploads: set[_Upload] = set()
        self._held = 0

    async def read(self, request: Request) -> Body:
        """Raises `RequestError`."""
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        # Also what keeps other sites' pages out: a browser sends this type across origins only if CORS allows
        # it.
        if media_type != "application/json":
            message = "Content-Type: must be application/json."
            raise RequestError(415, "unsupported_media_type", message, field="Content-Type")
        declared = request.headers.get("content-length", "")
        self._check_size(int(declared[:20]) if declared.isdecimal() else 0)
        upload = _Upload(asyncio.timeout(None))
        try:
            async with upload.timer:
                self._uploads.add(upload)
                json, fingerprint, excess = await self._receive(request, upload)
        except TimeoutError:
            raise _evicted() if upload.is_evicted else _timed_out() from None
        except ClientDisconnect:
            raise RequestError(400, "invalid_json", "The body was cut off.", field="body") from None
        finally:
            self._forget(upload)
        may_be_deep = len(json) > _PIECE_BYTES or json.count(b"[") + json.count(b"{") > MAX_DEPTH
        value = await _parse(json, self._limits)
        if fit_items(value, self._limits, may_skip=self._may_skip):
            excess = excess or too_large(self._limits, "body_items")
        if may_be_deep:
            await asyncio.sleep(0)
            check_values(value, self._limits)
        return Body(value, fingerprint, excess)

    async def _receive(self, request: Request, upload: _Upload) -> tuple[bytearray, str, RequestError | None]:
        limits, loop = self._limits, asyncio.get_running_loop()
        deadline = loop.time() + limits.upload_time
        unscanned, scanner, digest, received = bytearray(), None, hashlib.sha256(), 0
        upload.timer.reschedule(min(loop.time() + limits.upload_stall, deadline))
        async for chunk in request.stream():
            self._check_size(received := received + len(chunk))
            for start in range(0, len(chunk), _PIECE_BYTES):
                unscanned += (piece := chunk[start : start + _PIECE_BYTES])
                digest.update(piece)
                if received > min(_PIECE_BYTES, limits.body_bytes, limits.body_values):
                    scanner = scanner or Scanner(limits, may_skip=self._may_skip)
                    scanner.feed(bytes(unscanned))
                    unscanned.clear()
                    # Let other requests run between pieces.
                    await asyncio.sleep(0)
                self._account(upload, scanner.size if scanner else received)
            if not upload.is_evicted:
                upload.timer.reschedule(min(loop.time() + limits.upload_stall, deadline))
        if scanner:
            return scanner.json(), digest.hexdigest(), scanner.excess
        return unscanned, digest.hexdigest(), None

    def _check_size(self, size: int) -> None:
        if size > self._most_bytes:
            raise too_large(
                self._limits, "resent_bytes" if size > self._limits.resent_bytes else "body_bytes"
            )

    def _account(self, upload: _Upload, size: int) -> None:
        """Past the total, the largest upload goes. Were it the newest, idle ones could lock everyone out."""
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
    try:
        try:
            value = from_json(json, allow_inf_nan=False)
        except ValueError:
            await asyncio.sleep(0)
            await _replace_lone_surrogates(json, most=limits.body_items)
            value = from_json(json, allow_inf_nan=False)
    except ValueError as error:
        raise RequestError(
            400, "invalid_json", f"The body is not valid JSON: {error}.", field="body"
        ) from None
    return value


async def _replace_lone_surrogates(json: bytearray, most: int) -> None:
    """With U+FFFD, as a browser does when it encodes text. UTF-8 cannot hold them."""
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
    error = RequestError(408, "upload_timeout", message, field="body")
    error.retryable = True
    return error


def _evicted() -> RequestError:
    return RequestError(
        503, "too_many_uploads", "Too many large bodies are arriving (Limits.total_upload_bytes)."
    )
