"""The graph's visible state as JSON, and what a turn keeps of it. writes.py says what for."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import from_json

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, encode, jsonable
from agui_langgraph.protocol.patches import equal
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads.bookmark import KEY
from agui_langgraph.threads.digests import digest, digests


def visible(served: ServedGraph, values: Json, *copies: Json) -> Json:
    """The keys that the client may see, as JSON. A value is taken from one of `copies` if it is the same."""
    return {
        key: _as_json(values[key], [copy[key] for copy in copies if key in copy])
        for key in served.visible
        if key in values
    }


def resting(
    served: ServedGraph,
    checkpoint_id: str | None,
    last: Json,
    passed: Mapping[str, Iterable[Any]] | None = None,
    changed: Iterable[str] = (),
) -> Json:
    """The item that a turn adds to its `states` as one of its runs ends. `last` is the visible state."""
    if not served.shared:
        return {}
    return {
        "at": checkpoint_id,
        "end": digests(last),
        "passed": {key: [digest(value) for value in values] for key, values in (passed or {}).items()},
        "changed": list(changed),
    }


def sent_state(state: Any) -> Json:
    if state and not isinstance(state, dict):
        raise RequestError.bad_field("state", "must be an object.")
    return {key: value for key, value in (state or {}).items() if key != KEY}


def _as_json(value: Any, copies: list[Any]) -> Any:
    """`jsonable`, but several times faster for a large value that is plain JSON already."""
    if type(value) not in (dict, list):
        return jsonable(value)
    for copy in copies:
        if equal(copy, value):
            return copy
    try:
        copy = from_json(encode(value))
    except Exception:  # it holds something that is not data
        return jsonable(value)
    return copy if equal(copy, value) else jsonable(value)
