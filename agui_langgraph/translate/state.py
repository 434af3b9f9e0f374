"""The visible state keys, sent as JSON Patch."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from jsonpointer import escape

from agui_langgraph.jsonable import Json, encode, jsonable
from agui_langgraph.translate.output import Output

_PASSED_VALUES_KEPT = 16


class StateFeed:
    def __init__(self, output: Output, keys: tuple[str, ...]) -> None:
        self._output = output
        self._keys = keys
        self.encoded = {key: encode(value) for key, value in output.view.state.items()}
        self.first = dict(self.encoded)
        # Each key's earlier values in this run.
        self.passed: dict[str, deque[bytes]] = {}
        self._predicted: set[str] = set()

    def update(self, values: Any, *, partial: bool = False) -> None:
        if not isinstance(values, dict):
            return
        changed = {
            key: jsonable(values[key])
            for key in self._keys
            if key in values and self._differs(key, values[key])
        }
        changed = {key: value for key, value in changed.items() if encode(value) != self.encoded.get(key)}
        if not changed or (self._predicted and self._predicted.isdisjoint(changed)):
            return
        for key, value in changed.items():
            if key in self.encoded:
                self.passed.setdefault(key, deque(maxlen=_PASSED_VALUES_KEPT)).append(self.encoded[key])
            self.encoded[key] = encode(value)
        state = self._output.view.state
        if partial or self._predicted:
            self._snapshot({**state, **changed})
        elif delta := list(_diff({key: state[key] for key in changed if key in state}, changed, "")):
            self._output.emit({"type": "STATE_DELTA", "delta": delta})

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

    def _differs(self, key: str, value: Any) -> bool:
        """Spares copying a large value that is plain JSON and has not changed."""
        try:
            return not (value == self._output.view.state[key] and encode(value) == self.encoded[key])
        except Exception:  # a new key, or a value that does not compare
            return True


def _diff(old: Any, new: Any, path: str) -> Iterator[Json]:
    """Unlike `jsonpatch.make_patch`, this looks for no moves, which keeps it linear."""
    if isinstance(old, dict) and isinstance(new, dict):
        yield from ({"op": "remove", "path": f"{path}/{escape(key)}"} for key in old if key not in new)
        for key, value in new.items():
            if key not in old:
                yield {"op": "add", "path": f"{path}/{escape(key)}", "value": value}
            elif not _same(old[key], value):
                yield from _diff(old[key], value, f"{path}/{escape(key)}")
    elif isinstance(old, list) and isinstance(new, list):
        yield from _diff_lists(old, new, path)
    else:
        yield {"op": "replace", "path": path, "value": new}


def _diff_lists(old: list[Any], new: list[Any], path: str) -> Iterator[Json]:
    old_end, new_end = len(old), len(new)
    while old_end and new_end and _same(old[old_end - 1], new[new_end - 1]):
        old_end, new_end = old_end - 1, new_end - 1
    paired = min(old_end, new_end)
    changed = [index for index in range(paired) if not _same(old[index], new[index])]
    if len(changed) + old_end - paired > max(8, len(new) // 2):
        yield {"op": "replace", "path": path, "value": new}
        return
    for index in changed:
        yield from _diff(old[index], new[index], f"{path}/{index}")
    yield from ({"op": "remove", "path": f"{path}/{index}"} for index in reversed(range(paired, old_end)))
    yield from (
        {"op": "add", "path": f"{path}/{index}", "value": new[index]} for index in range(paired, new_end)
    )


def _same(old: Any, new: Any) -> bool:
    # In Python, True == 1.
    return old == new and (isinstance(old, str) or encode(old) == encode(new))
