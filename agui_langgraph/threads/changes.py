"""A turn is stored as a series of changes, so that nothing is written twice however often it is saved.

A change is a JSON object with the turn's `id`, and any of:

- `set`: fields with their new values;
- `update`: for fields that are objects, the keys that changed;
- `extend`: for fields that are lists, how many items stay and which follow them. `messages` lists ids;
- `new`: whole messages;
- `patched`: a JSON Patch for each message that was stored before, by id.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any

from jsonpatch import JsonPatchException
from jsonpointer import JsonPointerException

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.patches import diff, patched_copy
from agui_langgraph.threads.turn import Turn

_BLANK = Turn(id="")
_FIELDS = [
    field.name for field in fields(Turn) if field.name not in ("id", "updated", "messages", "withdrawn")
]
_values = attrgetter(*_FIELDS)
_OBJECTS = {name for name in _FIELDS if isinstance(getattr(_BLANK, name), dict)}
_LISTS = {name for name in _FIELDS if isinstance(getattr(_BLANK, name), tuple)}


def change(old: Turn | None, new: Turn, *, since: Turn | None = None) -> Json:
    """The change that turns `old` into `new`. It is empty if they are the same.

    Lists are given from an older version, `since`, when another worker may have written to them meanwhile.
    """
    known, since = old or _BLANK, since or old or _BLANK
    parts: dict[str, Any] = {"set": {}, "update": {}, "extend": {}, "new": [], "patched": {}}
    for name, was, older, now in zip(_FIELDS, _values(known), _values(since), _values(new), strict=True):
        if was == now == older:
            continue
        if name in _LISTS:
            parts["extend"][name] = _extension(older, now)
        elif was != now and name in _OBJECTS:
            parts["update"][name] = {key: now[key] for key in now if key not in was or was[key] != now[key]}
        elif was != now:
            parts["set"][name] = now
    stored = {message["id"]: message for message in known.messages}
    for message in new.messages:
        if message["id"] not in stored:
            parts["new"].append(message)
        elif message != stored[message["id"]]:
            parts["patched"][message["id"]] = diff(stored[message["id"]], message)
    order, order_since = ([message["id"] for message in turn.messages] for turn in (new, since))
    if order != list(stored) or order != order_since:
        parts["extend"]["messages"] = _extension(order_since, order)
    found = {name: part for name, part in parts.items() if part}
    return {"id": new.id, **found} if found or not old else {}


def apply(old: Turn | None, change: Json, at: int) -> Turn:
    turn = old or _BLANK
    values: Json = {"id": change["id"], "updated": at, **change.get("set", {})}
    for name, items in change.get("update", {}).items():
        values[name] = {**getattr(turn, name), **items}
    by_id = {message["id"]: message for message in turn.messages}
    order: Sequence[str] = list(by_id)
    for name, (kept, added) in change.get("extend", {}).items():
        if name == "messages":
            order = [*order[:kept], *added]
        else:
            values[name] = (*getattr(turn, name)[:kept], *added)
    by_id = {**turn.withdrawn, **by_id, **{message["id"]: message for message in change.get("new", ())}}
    _patch(by_id, change.get("patched", {}))
    messages = tuple(by_id.pop(key) for key in order if key in by_id)
    return replace(turn, **values, messages=messages, withdrawn=by_id)


def _extension(old: Sequence[Any], new: Sequence[Any]) -> list[Any]:
    pairs = enumerate(zip(old, new, strict=False))
    kept = next((n for n, (was, now) in pairs if was != now), min(len(old), len(new)))
    return [kept, list(new[kept:])]


def _patch(by_id: dict[str, Json], patches: Mapping[str, list[Json]]) -> None:
    for key, patch in patches.items():
        # A patch fails only if two workers wrote to the same message at once. The first one's version stands.
        with suppress(LookupError, JsonPatchException, JsonPointerException):
            by_id[key] = patched_copy(by_id[key], patch)
