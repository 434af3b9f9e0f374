"""Shared state: which of a client's values are writes, and which only repeat what the server sent it.

Clients send all their state with every request, however old it is. So each time a turn comes to rest it keeps
digests of the shared state: `end` for its values then, `passed` for those on the way there, and `changed`
for the keys that the graph changed. A value is a write only if the client cannot have got it from us.
"""

import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple
from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from agui_langgraph.protocol.errors import RequestError, logger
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
    last: Mapping[str, bytes],
    passed: Mapping[str, Iterable[bytes]] | None = None,
    changed: Iterable[str] = (),
) -> Json:
    """The item that a turn adds to its `states` as it comes to rest."""
    if not served.shared:
        return {}
    return {
        "end": {key: state_digest(last[key]) for key in served.visible if key in last},
        "passed": {key: [state_digest(value) for value in values] for key, values in (passed or {}).items()},
        "changed": list(changed),
    }


def sent_state(state: Any) -> Json:
    if state and not isinstance(state, dict):
        raise RequestError(422, "invalid_request", "state: must be an object.", field="state")
    return {key: value for key, value in (state or {}).items() if key != KEY}


def differing(served: ServedGraph, sent: Json, current: Json) -> Json:
    """The client's values of shared keys, where they are not the thread's."""
    if ignored := [key[:40] for key in sent if key not in served.visible]:
        logger.warning(
            "Ignored the client's state keys %r. To accept a key, add it to shared_state.", ignored[:20]
        )
    return {
        key: sent[key]
        for key in served.shared
        if key in sent
        and (key not in current or (sent[key] is not current[key] and sent[key] != current[key]))
    }


def echoed(digests: Mapping[str, str], seen: Sequence[Json]) -> set[str]:
    """The keys that match the one of these past states that is most like the client's."""
    return max((_matches(digests, past) for past in reversed(seen)), key=len, default=set())


def echoed_by_stranger(digests: Mapping[str, str], history: Sequence[Json]) -> set[str]:
    """The same for a client that gives no hint of what it has seen.

    It may go back to an older value, unless that would undo the graph's work.
    """
    if not history:
        return set()
    best = max(reversed(range(len(history))), key=lambda index: len(_matches(digests, history[index])))
    by_graph = {key for past in history[best + 1 :] for key in past.get("changed", ())}
    found = _matches(digests, history[best])
    return found if best == len(history) - 1 else found & by_graph


def checked(served: ServedGraph, key: str, value: Any) -> Any:
    """A client's value as the graph declares it. One of the wrong type would fail every later run."""
    field = f"state.{key}"
    if is_unstorable(value):
        raise RequestError(422, "invalid_request", f"{field}: must not hold a NUL character.", field=field)
    schema = served.state_schema
    if schema is None:
        return value
    is_model = issubclass(schema, BaseModel)
    annotation = getattr(served.graph.channels[key], "ValueType", Any)
    if issubclass(schema, BaseModel) and key in schema.model_fields:
        annotation = schema.model_fields[key].rebuild_annotation()
    converts = is_model or _holds_objects(annotation)
    if not converts and not served.has_reducer(key):
        # Nothing combines such a value with another, and graphs are often looser than their annotations.
        return (
            value if value is None or _is_of_kind(annotation, value) else _validated(annotation, value, key)
        )
    typed = _validated(annotation, value, key)
    return typed if converts or not _is_of_kind(annotation, value) else value


def spoiled_keys(served: ServedGraph, saved: CheckpointTuple) -> set[str]:
    """The keys whose stored values a pydantic state rejects."""
    schema, values = served.state_schema, saved.checkpoint["channel_values"]
    if not (schema and issubclass(schema, BaseModel)):
        return set()
    # Other channels may be stored in a form of their own.
    plain = {key for key in schema.model_fields if key in values and not served.has_reducer(key)}
    try:
        schema.model_validate({key: values[key] for key in plain})
    except ValidationError as error:
        return {str(each["loc"][0]) for each in error.errors(include_input=False) if each["loc"]} & plain
    except Exception:  # a validator of the whole model, which needs the other keys too
        return set()
    return set()


def defaults(served: ServedGraph, keys: Iterable[str]) -> Json:
    schema = served.state_schema
    fields = schema.model_fields if schema and issubclass(schema, BaseModel) else {}
    return {
        key: fields[key].get_default(call_default_factory=True)
        for key in keys
        if not fields[key].is_required()
    }


def is_unstorable(value: Any) -> bool:
    """Postgres keeps a key's value as JSON if it is a string, and its JSON has no NUL."""
    return isinstance(value, str) and "\0" in value


def _validated(annotation: Any, value: Any, key: str) -> Any:
    try:
        return _adapter(annotation).validate_python([value])[0]
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field = ".".join(map(str, ("state", key, *first["loc"][1:])))
        raise RequestError(422, "invalid_request", f"{field}: {first['msg']}", field=field) from None
    except PydanticUserError:  # not a type that pydantic can check
        return value


def _adapter(annotation: Any) -> TypeAdapter[Any]:
    # In a list, because a model or a TypedDict at the top would refuse the config.
    return TypeAdapter(list[annotation], config=ConfigDict(arbitrary_types_allowed=True))


def _is_of_kind(annotation: Any, value: Any) -> bool:
    """Whether the value is the right sort of container or scalar, whatever it holds."""
    kind = getattr(annotation, "__origin__", annotation)
    return isinstance(kind, type) and type(value) in kind.__mro__


def _holds_objects(annotation: Any) -> bool:
    if isinstance(annotation, type) and (issubclass(annotation, BaseModel) or is_dataclass(annotation)):
        return True
    return any(_holds_objects(argument) for argument in getattr(annotation, "__args__", ()))


def _matches(digests: Mapping[str, str], past: Json) -> set[str]:
    end, passed = past.get("end", {}), past.get("passed", {})
    return {key for key, held in digests.items() if held == end.get(key) or held in passed.get(key, ())}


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
