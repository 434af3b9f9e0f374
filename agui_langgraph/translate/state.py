"""The visible state keys, sent as JSON Patch."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from typing import Any

from jsonpointer import escape

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.patches import as_json, diff
from agui_langgraph.translate.output import Output

_PASSED_VALUES_KEPT = 16
_ABSENT: Any = object()


class StateFeed:
    def __init__(self, output: Output, keys: tuple[str, ...]) -> None:
        self._output = output
        self._keys = keys
        # The objects that the root last reported. State can be large, so one is not looked at again in vain.
        self._seen: Json = {}
        # For each key that shows a value which the root has not stored: what it showed before.
        self._before_preview: Json = {}
        self._passed: dict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=_PASSED_VALUES_KEPT))
        self._predicted: set[str] = set()

    def shown(self) -> Json:
        return {key: self._output.view.state[key] for key in self._keys if key in self._output.view.state}

    def passed(self) -> dict[str, tuple[Any, ...]]:
        """For each key that this run changed, the values that it has had and has no longer."""
        return {key: tuple(values) for key, values in self._passed.items()}

    def stored(self, values: Any, written: Collection[str]) -> None:
        """The root's state after a step, which wrote these keys."""
        if not isinstance(values, dict):
            return
        state, fresh = self._output.view.state, {}
        for key in self._keys:
            if key not in values:
                continue
            value, was_previewed = values[key], self._before_preview.pop(key, None) is not None
            is_unchanged = value is self._seen.get(key, _ABSENT) or _equal(state.get(key, _ABSENT), value)
            if key in written or was_previewed or not is_unchanged:
                fresh[key] = value
        if self._send(fresh):
            self._seen = values

    def preview(self, values: Any, keys: Iterable[str] | None = None) -> None:
        """Values that the root has not stored: a subgraph's for these keys, or those that a node emits."""
        if not isinstance(values, dict):
            return
        fresh = {key: values[key] for key in (self._keys if keys is None else keys) if key in values}
        for key in fresh:
            self._before_preview.setdefault(key, [self._output.view.state.get(key, _ABSENT)])
        self._send(fresh, as_snapshot=keys is None)

    def await_prediction(self, rules: list[Json]) -> None:
        """The client now fills these keys itself. Anything we sent before the tool writes would undo that."""
        self._predicted |= {key for key in self._keys if any(rule.get("state_key") == key for rule in rules)}

    def finish(self, values: Any) -> None:
        """End on what the graph holds, though a node changed a value in place or never returned a preview."""
        predicted, self._predicted, self._seen = self._predicted, set(), {}
        self.stored(values, ())
        self._send({key: before for key, [before] in self._before_preview.items()})
        if predicted:
            self._output.emit({"type": "STATE_SNAPSHOT", "snapshot": self._output.view.state})

    def _send(self, values: Json, *, as_snapshot: bool = False) -> bool:
        """Returns False if the changes are held back for a prediction."""
        state = self._output.view.state
        new = {key: v if v is _ABSENT else as_json(v, state.get(key)) for key, v in values.items()}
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


def _equal(shown: Any, value: Any) -> bool:
    try:
        return bool(shown == value)
    except Exception:  # the value's own comparison failed
        return False
