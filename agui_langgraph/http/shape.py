"""The limits on a request's counts and nesting, checked before it is validated."""

from collections.abc import Mapping
from typing import Any

from ag_ui.core import RunAgentInput
from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from agui_langgraph.dialects.agui.request import parse
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import jsonable
from agui_langgraph.protocol.limits import Limits

# pydantic's JSON parser stops at 200, and a run's log puts a few levels of its own around what a client sent.
MAX_DEPTH = 192

_OBJECTS, _ARRAYS = (dict, BaseModel), (list, tuple)
_CONTAINERS = (*_ARRAYS, *_OBJECTS)


def too_large(limits: Limits, name: str) -> RequestError:
    counted = {"body_items": "messages, parts, tool calls and other items", "body_values": "JSON values"}
    message = f"The body has over {getattr(limits, name)} {counted.get(name, 'bytes')} (Limits.{name})."
    return RequestError(413, "body_too_large", message, field="body")


def checked_run_input(run_input: RunAgentInput | Mapping[str, Any], limits: Limits) -> RunAgentInput:
    """A request that was made in Python, held to the same limits as one that came over HTTP."""
    body = dict(run_input) if isinstance(run_input, Mapping | BaseModel) else run_input
    fit_items(body, limits, may_skip=False)
    _check_values(body, limits)
    if isinstance(run_input, BaseModel):
        body = run_input.model_dump(by_alias=True)
    try:
        to_json(body, fallback=repr, bytes_mode="hex")
    except PydanticSerializationError:  # a lone surrogate
        body = jsonable(body)
    try:
        return parse(body)
    except ValidationError as error:
        raise RequestError.invalid(error) from None


def fit_items(body: Any, limits: Limits, *, may_skip: bool) -> bool:
    """Enforce `Limits.body_items`. Returns whether the oldest messages were removed from `body` to fit."""
    if not isinstance(body, dict):
        return False
    lists = [body.get(name) for name in ("tools", "context", "resume")]
    room = limits.body_items - sum(len(items) for items in lists if isinstance(items, list | tuple | dict))
    room -= _items_in(body["message"]) if "message" in body else 0
    messages = body["messages"] if isinstance(body.get("messages"), list | tuple) else []
    kept = 0
    for message in reversed(messages):
        if (room := room - _items_in(message)) < 0:
            break
        kept += 1
    if room < 0:
        if not (may_skip and kept):
            raise too_large(limits, "body_items")
        body["messages"] = messages[-kept:]
    return room < 0


def _check_values(body: Any, limits: Limits) -> None:
    """Goes level by level, so that neither depth nor a cycle can exhaust the stack."""
    level, count = [body] if isinstance(body, _CONTAINERS) else [], 0
    for _ in range(MAX_DEPTH):
        contents = [_contents(container) for container in level]
        if (count := count + sum(map(len, contents))) > limits.body_values:
            raise too_large(limits, "body_values")
        level = [value for values in contents for value in values if isinstance(value, _CONTAINERS)]
        if not level:
            return
    raise too_deep()


def too_deep() -> RequestError:
    return RequestError(
        400, "invalid_json", f"The body is nested over {MAX_DEPTH} levels deep.", field="body"
    )


def _contents(container: Any) -> Any:
    if isinstance(container, dict):
        return container.values()
    return vars(container).values() if isinstance(container, BaseModel) else container


def _items_in(message: Any) -> int:
    """A message counts as one item, and so does each of its parts and tool calls."""
    count = 1
    for field in _contents(message) if isinstance(message, _OBJECTS) else ():
        if isinstance(field, _ARRAYS):
            count += len(field)
    return count
