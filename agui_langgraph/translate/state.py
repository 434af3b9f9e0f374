"""The visible state keys, sent as JSON Patch."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from typing import Any

from jsonpointer import escape

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.patches import as_json, diff, equal
from agui_langgraph.translate.output import Output

_PASSED_VALUES_KEPT = 16
_ABSENT: Any = object()


class StateFeed:
    def __init__(self, output: Output, keys: tuple[str, ...], values: Json) -> None:
        """`values` has the graph's own objects for those keys that the client is known to have right."""
        self._output = output
        self._keys = keys
        # State can be large, so only what may have changed is compared. These are the objects that the root
        # last reported, and the keys that have been compared since a node last had the chance to change them.
        self._seen = values
        self._compared: set[str] = set()
        # For each key that shows a value which the root has not stored: what it showed before.
        self._before_preview: Json = {}
        self._passed: dict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=_PASSED_VALUES_KEPT))
        self._predicted: set[str] = set()

    def shown(self) -> Json:
        return {key: self._output.view.state[key] for key in self._keys if key in self._output.view.state}

    def passed(self) -> dict[str, tuple[Any, ...]]:
        """For each key that this run changed, the values that it has had and has no longer."""
        return {key: tuple(values) for key, values in self._passed.items()}

    def node_started(self) -> None:
        self._compared.clear()

    def stored(self, values: Any, written: Collection[str]) -> None:
        """The root's state after a step, which wrote these keys."""
        if isinstance(values, dict):
            # A change in place is looked for only at the end, unless the step says that it wrote the key.
            keys = [key for key in self._keys if key in values]
            moved = [key for key in keys if key in written or values[key] is not self._seen.get(key, _ABSENT)]
            self._catch_up(values, moved, written)

    def preview(self, values: Any, keys: Iterable[str] | None = None) -> None:
        """Values that the root has not stored: a subgraph's for these keys, or those that a node emits."""
        if not isinstance(values, dict):
            return
        fresh = {key: values[key] for key in (self._keys if keys is None else keys) if key in values}
        for key in fresh:
            self._before_preview.setdefault(key, self._output.view.state.get(key, _ABSENT))
        self._send(fresh, as_snapshot=keys is None)

    def await_prediction(self, rules: list[Json]) -> None:
        """The client now fills these keys itself. Anything we sent before the tool writes would undo that."""
        self._predicted |= {key for key in self._keys if any(rule.get("state_key") == key for rule in rules)}

    def finish(self, values: Any) -> None:
        """End on what the graph holds, though a node changed a value in place or never returned a preview."""
        predicted, self._predicted = self._predicted, set()
        if isinstance(values, dict):
            is_current = [key for key in self._compared if values.get(key) is self._seen.get(key)]
            self._catch_up(values, [key for key in self._keys if key in values and key not in is_current], ())
        self._send(self._before_preview)
        if predicted:
            self._output.emit({"type": "STATE_SNAPSHOT", "snapshot": self._output.view.state})

    def _catch_up(self, values: Json, keys: list[str], written: Collection[str]) -> None:
        state = self._output.view.state
        fresh = {k: values[k] for k in keys if k in written or not equal(state.get(k, _ABSENT), values[k])}
        for key in self._before_preview.keys() & values.keys():
            del self._before_preview[key]
            fresh[key] = values[key]
        if self._send(fresh):
            self._seen = dict(values)
            self._compared.update(keys)

    def _send(self, values: Json, *, as_snapshot: bool = False) -> bool:
        """Returns False if the changes are held back for a prediction."""
        state = self._output.view.state
        new = {
            key: v if v is _ABSENT else as_json(v, state.get(key), self._seen.get(key))
            for key, v in values.items()
        }
        patches = {key: patch for key, value in new.items() if (patch := _patch(state, key, value))}
        if not patches or (self._predicted and self._predicted.isdisjoint(patches)):
            return not patches
        for key in patches:
            self._passed[key].extend([state[key]] if key in state else [])
        if as_snapshot or self._predicted:
            self._predicted.clear()
            self._output.emit({"type": "STATE_SNAPSHOT", "snapshot": state | new})
        else:
            self._output.emit(
                {"type": "STATE_DELTA", "delta": [op for ops in patches.values() for op in ops]}
            )
        return True


def _patch(state: Json, key: str, value: Any) -> list[Json]:
    path = f"/{escape(key)}"
    if value is _ABSENT:
        return [{"op": "remove", "path": path}] if key in state else []
    return diff(state[key], value, path) if key in state else [{"op": "add", "path": path, "value": value}]
