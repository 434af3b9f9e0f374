"""Which of the client's state values are writes, and which only echo what the server sent."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from agui_langgraph.protocol.errors import RequestError, logger
from agui_langgraph.protocol.jsonable import Json, encode
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads.thread import Thread

_RUNS_REMEMBERED = 50


def digest(value: Any) -> str:
    return digest_json(encode(value))


def digest_json(encoded: bytes) -> str:
    """Survives a trip through JavaScript, which reorders some keys and has only floats."""
    canonical = json.dumps(json.loads(encoded, parse_int=float), sort_keys=True)
    return hashlib.blake2b(canonical.encode(), digest_size=8).hexdigest()


def client_writes(
    thread: Thread, sent: Any, current: Json, anchor: str | None, *, is_current: bool = False
) -> Json:
    """`is_current` says that the client saw the last run end, as one that answers its interrupts did."""
    if not sent:
        return {}
    if not isinstance(sent, dict):
        raise RequestError(422, "invalid_request", "state: must be an object.", field="state")
    served = thread.served
    if ignored := [key[:40] for key in sent if key not in served.visible]:
        logger.warning(
            "Ignored the client's state keys %r. To accept a key, add it to shared_state.", ignored[:20]
        )
    changed = [
        key for key in served.shared if key in sent and (key not in current or sent[key] != current[key])
    ]
    if changed and thread.journal.states:
        digests = {key: digest(sent[key]) for key in served.visible if key in sent}
        runs = thread.journal.states[-1:] if is_current else thread.journal.states
        echoed = _echoed(thread, runs, digests, current, anchor)
        changed = [key for key in changed if key not in echoed]
    return {key: _typed(served, key, sent[key]) for key in changed}


def _typed(served: ServedGraph, key: str, value: Any) -> Any:
    """The value as the graph declares it. A pydantic state would otherwise fail on every later run."""
    schema = served.state_schema
    if schema is None:
        return value
    is_model = issubclass(schema, BaseModel)
    annotation = getattr(served.graph.channels[key], "ValueType", Any)
    if issubclass(schema, BaseModel) and key in schema.model_fields:
        annotation = schema.model_fields[key].rebuild_annotation()
    if not is_model and not _holds_objects(annotation):
        return value
    try:
        adapter = TypeAdapter(list[annotation], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
        return adapter.validate_python([value])[0]
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field = ".".join(map(str, ("state", key, *first["loc"][1:])))
        raise RequestError(422, "invalid_request", f"{field}: {first['msg']}", field=field) from None
    except PydanticUserError:  # not a type that pydantic can check
        return value


def remember(
    thread: Thread, first: Json, last: Json, passed: Mapping[str, Iterable[bytes]], last_id: str | None
) -> None:
    """Note the state that a run ended with. `passed` has the values a client that lost the run may hold."""
    end = {key: digest_json(encoded) for key, encoded in last.items()}
    record = {
        "lastMessage": last_id,
        "end": end,
        "changed": [key for key in last if first.get(key) != last[key]],
        "passed": {key: [digest_json(encoded) for encoded in values] for key, values in passed.items()},
    }
    thread.journal.states = [*thread.journal.states[1 - _RUNS_REMEMBERED :], record]


def _echoed(
    thread: Thread, runs: list[Json], digests: dict[str, str], current: Json, anchor: str | None
) -> set[str]:
    """The keys that match the past state most like the client's."""
    position = {message["id"]: index for index, message in enumerate(thread.transcript)}
    if anchor:
        # A client that has a message has every state sent before it, so an older value is deliberate.
        ended_at = [position.get(run["lastMessage"], -1) for run in runs]
        latest_seen = max((end for end in ended_at if end <= position[anchor]), default=-1)
        runs = [run for run, end in zip(runs, ended_at, strict=True) if end >= latest_seen or run is runs[-1]]

    def matches(index: int) -> set[str]:
        run = runs[index]
        return {
            key
            for key, held in digests.items()
            if held == run["end"].get(key) or held in run["passed"].get(key, ())
        }

    best = max(reversed(range(len(runs))), key=lambda index: len(matches(index)))
    if best == len(runs) - 1 or (anchor and runs[best]["lastMessage"] != runs[-1]["lastMessage"]):
        return matches(best)
    # With no message to date the client by, it may go back to a value unless that undoes the graph's work.
    by_graph = {key for run in runs[best + 1 :] for key in run["changed"]}
    by_graph |= {
        key for key in matches(best) if key in current and digest(current[key]) != runs[-1]["end"].get(key)
    }
    return matches(best) & by_graph


def _holds_objects(annotation: Any) -> bool:
    if isinstance(annotation, type) and (issubclass(annotation, BaseModel) or is_dataclass(annotation)):
        return True
    return any(_holds_objects(argument) for argument in getattr(annotation, "__args__", ()))
