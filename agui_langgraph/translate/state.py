"""The visible state keys, sent as JSON Patch."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from jsonpointer import escape
from pydantic_core import to_json

from agui_langgraph.protocol.jsonable import Json, encode, jsonable
from agui_langgraph.translate.output import Output

_PASSED_VALUES_KEPT = 16
_BLOCK = 32


class StateFeed:
    def __init__(self, output: Output, keys: tuple[str, ...]) -> None:
        self._output = output
        self._keys = keys
        # Each key's value as JSON: now, when the run began, and in between.
        self.encoded = {key: encode(value) for key, value in output.view.state.items()}
        self.first = dict(self.encoded)
        self.passed: dict[str, deque[bytes]] = {}
        self._predicted: set[str] = set()

    def update(self, values: Any, *, as_snapshot: bool = False) -> None:
        if not isinstance(values, dict):
            return
        state = self._output.view.state
        patches = {key: list(_patch(state, key, values[key])) for key in self._keys if key in values}
        changed = [key for key, patch in patches.items() if patch]
        if not changed or (self._predicted and self._predicted.isdisjoint(changed)):
            return
        if as_snapshot or self._predicted:
            self._snapshot(state | {key: jsonable(values[key]) for key in changed})
        else:
            self._output.emit(
                {"type": "STATE_DELTA", "delta": [op for key in changed for op in patches[key]]}
            )
        for key in changed:
            if key in self.encoded:
                self.passed.setdefault(key, deque(maxlen=_PASSED_VALUES_KEPT)).append(self.encoded[key])
            self.encoded[key] = encode(self._output.view.state[key])

    def await_prediction(self, rules: list[Json]) -> None:
        """The client now fills these keys itself. Anything we sent before the tool writes would undo that."""
        self._predicted |= {key for key in self._keys if any(rule.get("state_key") == key for rule in rules)}

    def finish(self, values: Any) -> None:
        predicted, self._predicted = self._predicted, set()
        self.update(values)
        if predicted:
            self._snapshot(self._output.view.state)

    def _snapshot(self, state: Json) -> None:
        self._predicted.clear()
        self._output.emit({"type": "STATE_SNAPSHOT", "snapshot": state})


def _patch(state: Json, key: str, value: Any) -> Iterator[Json]:
    if key not in state:
        yield {"op": "add", "path": f"/{escape(key)}", "value": jsonable(value)}
    elif not _same(state[key], value):  # spares copying a large value that has not changed
        yield from _diff(state[key], _as_json(value, state[key]), f"/{escape(key)}")


def _as_json(value: Any, old: Any, *within: object) -> Any:
    """`jsonable`, which is slow, for only the parts that changed. What is the same as JSON is JSON."""
    if type(value) is dict and type(old) is dict and value.keys() == old.keys():
        return {key: _as_json(item, old[key], value, *within) for key, item in value.items()}
    if type(value) is list and type(old) is list:
        items = list(value)
        changed = list(_maybe_changed(old, items, len(items)))
        if len(changed) < len(items) // 2:
            for index in changed:
                items[index] = jsonable(items[index], value, *within)
            return items
    return jsonable(value, *within)


def _diff(old: Any, new: Any, path: str) -> Iterator[Json]:
    """Unlike `jsonpatch.make_patch`, this looks for no moves, which keeps it linear."""
    if _same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        yield from ({"op": "remove", "path": f"{path}/{escape(key)}"} for key in old if key not in new)
        for key, value in new.items():
            if key in old:
                yield from _diff(old[key], value, f"{path}/{escape(key)}")
            else:
                yield {"op": "add", "path": f"{path}/{escape(key)}", "value": value}
    elif isinstance(old, list) and isinstance(new, list):
        yield from _diff_lists(old, new, path)
    else:
        yield {"op": "replace", "path": path, "value": new}


def _diff_lists(old: list[Any], new: list[Any], path: str) -> Iterator[Json]:
    # A list that keeps only its latest items has moved up.
    if new and new[0] in old[1:] and not _same(old[0], new[0]):
        dropped = old.index(new[0], 1)
        if dropped <= len(new) and _same(old[dropped:], new[: len(old) - dropped]):
            yield from ({"op": "remove", "path": f"{path}/0"} for _ in range(dropped))
            old = old[dropped:]
    # Leaving out a common end makes an insertion or a removal one operation.
    old_end, new_end = len(old), len(new)
    while old_end != new_end and old_end and new_end and _same(old[old_end - 1], new[new_end - 1]):
        old_end, new_end = old_end - 1, new_end - 1
    paired = min(old_end, new_end)
    changed = [n for n in _maybe_changed(old, new, paired) if not _same(old[n], new[n])]
    if len(changed) + old_end - paired > max(8, len(new) // 2):
        yield {"op": "replace", "path": path, "value": new}
        return
    for n in changed:
        yield from _diff(old[n], new[n], f"{path}/{n}")
    yield from ({"op": "remove", "path": f"{path}/{n}"} for n in reversed(range(paired, old_end)))
    yield from ({"op": "add", "path": f"{path}/{n}", "value": new[n]} for n in range(paired, new_end))


def _maybe_changed(old: list[Any], new: list[Any], end: int) -> Iterator[int]:
    """The positions that may differ. Comparing a block at a time is several times faster."""
    for block in range(0, end, _BLOCK):
        block_end = min(block + _BLOCK, end)
        if not _same(old[block:block_end], new[block:block_end]):
            yield from range(block, block_end)


def _same(old: Any, new: Any) -> bool:
    try:
        # In Python, True == 1.
        return bool(old == new) and (type(new) is str or to_json(old) == to_json(new))
    except Exception:  # the value's own comparison failed
        return False
