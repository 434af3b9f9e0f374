"""JSON Patch: applying one, and finding the one that turns a value into another."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import lru_cache
from operator import is_
from typing import Any

import jsonpatch
from jsonpointer import JsonPointer, escape

from agui_langgraph.protocol.jsonable import Json, encode, jsonable

# A growing component names the same few paths again and again.
pointer = lru_cache(JsonPointer)

# Lists are compared this many items at a time, which is several times faster than one by one.
_BLOCK = 32
# A list with more changes than this, in over half of its items, is replaced whole.
_FEW_CHANGES = 8


def patched(value: Any, patch: list[Json]) -> Any:
    """Changes `value` in place, and returns it or its replacement. What the patch adds is copied."""
    for operation in patch:
        # Rows are appended by the thousand, and jsonpatch is slow at each.
        is_append = operation["op"] == "add" and operation["path"].endswith("/-")
        if is_append and isinstance(items := pointer(operation["path"][:-2]).resolve(value), list):
            items.append(jsonable(operation["value"]))
        else:
            value = jsonpatch.apply_patch(value, [operation], in_place=True)
    return value


def patched_copy(value: Any, patch: list[Json]) -> Any:
    """Leaves `value` as it is. The result shares with it all that the patch does not touch."""
    # By id, the containers that are already copies. Holding them keeps their ids from being used again.
    copies: dict[int, Any] = {}

    def writable(container: Any) -> Any:
        if id(container) not in copies:
            container = copy(container)
            copies[id(container)] = container
        return container

    for operation in patch:
        for path in (operation["path"], *([operation["from"]] if "from" in operation else ())):
            value = holder = writable(value)
            for part in pointer(path).parts[:-1]:
                key = int(part) if isinstance(holder, list) else part
                holder[key] = writable(holder[key])
                holder = holder[key]
        value = patched(value, [operation])
    return value


def diff(old: Any, new: Any, path: str = "") -> list[Json]:
    """Both are JSON. Unlike `jsonpatch.make_patch`, this looks for no moves, which keeps it linear."""
    return list(_diff(old, new, path))


def as_json(value: Any, old: Any, source: Any = None, *within: object) -> Any:
    """`jsonable(value)`, which is slow, with the parts that have not changed taken from `old` instead.

    `source` is the object that `old` was made from. A part that is still the same object is only compared for
    equality, in case it was changed in place, and not encoded.
    """
    is_record = type(value) is dict and type(old) is dict
    # A small dict is not compared whole: its large parts would then be compared twice.
    if not (is_record and len(value) <= _BLOCK) and (equal if value is source else _same)(old, value):
        return old
    if is_record and all(type(key) is str and key.isascii() for key in value):
        fields = source if type(source) is dict else {}
        return {k: as_json(item, old.get(k), fields.get(k), value, *within) for k, item in value.items()}
    if type(value) is list and type(old) is list:
        items, shared = list(value), min(len(old), len(value))
        sources = source if type(source) is list else []
        changed = [*_changed(old, items, shared, sources), *range(shared, len(items))]
        if len(changed) < len(items) // 2:
            result = old[:shared] + items[shared:]
            for index in changed:
                result[index] = jsonable(items[index], value, *within)
            return result
    return jsonable(value, *within)


def _diff(old: Any, new: Any, path: str) -> Iterator[Json]:
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        yield from ({"op": "remove", "path": f"{path}/{escape(key)}"} for key in old if key not in new)
        for key, value in new.items():
            if key not in old:
                yield {"op": "add", "path": f"{path}/{escape(key)}", "value": value}
            elif value is not old[key]:
                yield from _diff(old[key], value, f"{path}/{escape(key)}")
    elif isinstance(old, list) and isinstance(new, list):
        yield from _diff_lists(old, new, path)
    elif not _same(old, new):
        yield {"op": "replace", "path": path, "value": new}


def _diff_lists(old: list[Any], new: list[Any], path: str) -> Iterator[Json]:
    # A list that keeps only its latest items has moved up.
    if old and new and not _same(old[0], new[0]) and new[0] in old[1:]:
        dropped = old.index(new[0], 1)
        if dropped <= len(new) and _same(old[dropped:], new[: len(old) - dropped]):
            yield from ({"op": "remove", "path": f"{path}/0"} for _ in range(dropped))
            old = old[dropped:]
    # Leaving out a common end makes an insertion or a removal one operation.
    old_end, new_end = len(old), len(new)
    while old_end != new_end and old_end and new_end and _same(old[old_end - 1], new[new_end - 1]):
        old_end, new_end = old_end - 1, new_end - 1
    paired = min(old_end, new_end)
    changed = list(_changed(old, new, paired))
    if len(changed) + old_end - paired > max(_FEW_CHANGES, len(new) // 2):
        yield {"op": "replace", "path": path, "value": new}
        return
    for n in changed:
        yield from _diff(old[n], new[n], f"{path}/{n}")
    yield from ({"op": "remove", "path": f"{path}/{n}"} for n in reversed(range(paired, old_end)))
    yield from ({"op": "add", "path": f"{path}/{n}", "value": new[n]} for n in range(paired, new_end))


def _changed(old: list[Any], new: list[Any], end: int, source: Sequence[Any] = ()) -> Iterator[int]:
    """The positions before `end` that differ. `source` is as for `as_json`."""
    for start in range(0, end, _BLOCK):
        stop = min(start + _BLOCK, end)
        old_block, new_block = old[start:stop], new[start:stop]
        if _are_same_objects(old_block, new_block):
            continue
        is_unchanged = equal if _are_same_objects(source[start:stop], new_block) else _same
        if not is_unchanged(old_block, new_block):
            yield from (n for n in range(start, stop) if not _same(old[n], new[n]))


def _are_same_objects(old: Sequence[Any], new: Sequence[Any]) -> bool:
    return len(old) == len(new) and all(map(is_, old, new))


def equal(old: Any, new: Any) -> bool:
    try:
        return bool(old == new)
    except Exception:  # the value's own comparison failed
        return False


def _same(old: Any, new: Any) -> bool:
    """Equality alone would miss a change from 1 to True."""
    return old is new or (equal(old, new) and (type(new) is str or encode(old) == encode(new)))
