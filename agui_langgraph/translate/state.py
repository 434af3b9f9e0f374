"""The visible state keys, sent as JSON Patch."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from jsonpointer import escape
from pydantic_core import to_json

from agui_langgraph.jsonable import Json, encode, jsonable
from agui_langgraph.translate.output import Output

_PASSED_VALUES_KEPT = 16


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
    if key in state:
        return _diff(state[key], value, f"/{escape(key)}")
    return iter([{"op": "add", "path": f"/{escape(key)}", "value": jsonable(value)}])


def _diff(old: Any, new: Any, path: str, *, is_json: bool = False) -> Iterator[Json]:
    """`new` is the graph's own value, and only its changed parts are copied.

    Unlike `jsonpatch.make_patch`, this looks for no moves, which keeps it linear.
    """
    if _same(old, new):
        return
    if type(old) is type(new) is dict and (is_json or all(type(key) is str and key.isascii() for key in new)):
        yield from ({"op": "remove", "path": f"{path}/{escape(key)}"} for key in old if key not in new)
        for key, value in new.items():
            if key in old:
                yield from _diff(old[key], value, f"{path}/{escape(key)}", is_json=is_json)
            else:
                yield {"op": "add", "path": f"{path}/{escape(key)}", "value": jsonable(value)}
    elif type(old) is type(new) is list:
        yield from _diff_lists(old, new, path, is_json)
    elif is_json:
        yield {"op": "replace", "path": path, "value": new}
    else:
        yield from _diff(old, jsonable(new), path, is_json=True)


def _diff_lists(old: list[Any], new: list[Any], path: str, is_json: bool) -> Iterator[Json]:
    # Leaving out a common end makes an insertion or a removal one operation.
    old_end, new_end = len(old), len(new)
    while old_end != new_end and old_end and new_end and _same(old[old_end - 1], new[new_end - 1]):
        old_end, new_end = old_end - 1, new_end - 1
    paired = min(old_end, new_end)
    edits = [op for n in range(paired) for op in _diff(old[n], new[n], f"{path}/{n}", is_json=is_json)]
    edits += [{"op": "remove", "path": f"{path}/{n}"} for n in reversed(range(paired, old_end))]
    if len(edits) > max(8, len(new) // 2):
        yield {"op": "replace", "path": path, "value": jsonable(new)}
        return
    yield from edits
    yield from (
        {"op": "add", "path": f"{path}/{n}", "value": jsonable(new[n])} for n in range(paired, new_end)
    )


def _same(old: Any, new: Any) -> bool:
    try:
        # In Python, True == 1.
        return bool(old == new) and (type(new) is str or to_json(old) == to_json(new))
    except Exception:  # the value's own comparison failed
        return False
