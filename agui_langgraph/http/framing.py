"""JSON objects as SSE or NDJSON."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agui_langgraph.dialects.base import Dialect

_NO_BUFFERING = {
    "cache-control": "no-cache, no-transform",
    "x-accel-buffering": "no",
    "x-content-type-options": "nosniff",
}


@dataclass(frozen=True)
class Framing:
    media_type: str
    headers: dict[str, str]
    frame: Callable[[bytes, int | None], bytes]
    heartbeat: bytes


def _sse(json: bytes, seq: int | None) -> bytes:
    # Lines end in LF only, since `@ag-ui/client` fails on CRLF.
    return b"data: %b\n\n" % json if seq is None else b"id: %d\ndata: %b\n\n" % (seq, json)


def _line(json: bytes, seq: int | None) -> bytes:
    return json + b"\n"


def _line_with_seq(json: bytes, seq: int | None) -> bytes:
    return json + b"\n" if seq is None else b'%b,"seq":%d}\n' % (json[:-1], seq)


SSE = Framing("text/event-stream", _NO_BUFFERING, _sse, b":\n\n")
# GZipMiddleware would buffer this type, unless it has an encoding already.
# The heartbeat is a space: unlike a blank line, it is harmless to any JSON reader.
NDJSON = Framing(
    "application/x-ndjson", {**_NO_BUFFERING, "content-encoding": "identity"}, _line_with_seq, b" "
)
PLAIN_NDJSON = replace(NDJSON, frame=_line)


def negotiate(accept: str, dialect: Dialect) -> Framing:
    if not dialect.numbered or _quality(accept, NDJSON.media_type) <= _quality(accept, SSE.media_type):
        return SSE
    return PLAIN_NDJSON if dialect.events_hold_seq else NDJSON


def _quality(accept: str, media_type: str) -> float:
    for item in accept.lower().replace(" ", "").split(","):
        if item.partition(";")[0] == media_type:
            quality = item.partition(";q=")[2][:5]
            return float(quality) if quality.replace(".", "", 1).isdecimal() else 1
    return 0
