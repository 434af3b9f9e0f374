"""The graph's visible state as JSON, and the digests that turns keep of it. writes.py says what for."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import from_json, to_json

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, encode, jsonable
from agui_langgraph.protocol.patches import equal
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads.bookmark import KEY

LARGE = 64_000
_WHOLE_FLOAT = re.compile(rb"\.0(?=[,\]}])")


def visible(served: ServedGraph, values: Json, *copies: Json) -> Json:
    """The keys that the client may see, as JSON. A value is taken from one of `copies` if it is the same."""
    return {
        key: _as_json(values[key], [copy[key] for copy in copies if key in copy])
        for key in served.visible
        if key in values
    }


def encoded(served: ServedGraph, values: Json) -> dict[str, bytes]:
    return {key: encode(value) for key, value in visible(served, values).items()} if served.shared else {}


def digest(value: Any) -> str:
    return hashlib.blake2b(_canonical(encode(value)), digest_size=8).hexdigest()


def digests(values: Json) -> dict[str, str]:
    """`values` are JSON."""
    return {key: state_digest(encode(value)) for key, value in values.items()}


def state_digest(encoded: bytes) -> str:
    """Survives a trip through JavaScript, which reorders some keys and has only floats."""
    if len(encoded) < LARGE:
        return hashlib.blake2b(_canonical(encoded), digest_size=8).hexdigest()
    # Sorting the keys of a large value would cost more than the rest of the turn. The length and the sum of
    # the bytes, which is the low half of Adler-32, do not depend on their order.
    encoded = _WHOLE_FLOAT.sub(b"", encoded)
    return f"{len(encoded)}+{zlib.adler32(encoded) & 0xFFFF}"


def resting(
    served: ServedGraph,
    checkpoint_id: str | None,
    last: Mapping[str, bytes],
    passed: Mapping[str, Iterable[bytes]] | None = None,
    changed: Iterable[str] = (),
) -> Json:
    """The item that a turn adds to its `states` as one of its runs ends."""
    if not served.shared:
        return {}
    return {
        "at": checkpoint_id,
        "end": {key: state_digest(last[key]) for key in served.visible if key in last},
        "passed": {key: [state_digest(value) for value in values] for key, values in (passed or {}).items()},
        "changed": list(changed),
    }


def sent_state(state: Any) -> Json:
    if state and not isinstance(state, dict):
        raise RequestError.bad_field("state", "must be an object.")
    return {key: value for key, value in (state or {}).items() if key != KEY}


def _canonical(encoded: bytes) -> bytes:
    return json.dumps(json.loads(encoded, parse_int=float), sort_keys=True).encode()


def _as_json(value: Any, copies: list[Any]) -> Any:
    """`jsonable`, but several times faster for a large value that is plain JSON already."""
    if type(value) not in (dict, list):
        return jsonable(value)
    for copy in copies:
        if equal(copy, value):
            return copy
    try:
        copy = from_json(to_json(value, inf_nan_mode="null"))
    except Exception:  # it holds something that is not data
        return jsonable(value)
    return copy if equal(copy, value) else jsonable(value)
