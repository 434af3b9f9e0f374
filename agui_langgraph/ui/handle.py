"""The handle that `ui.mount` returns."""

import re
import threading
from contextvars import copy_context
from typing import Any

from jsonpointer import JsonPointerException
from pydantic import BaseModel

from agui_langgraph.protocol.jsonable import Json, jsonable
from agui_langgraph.protocol.patches import pointer
from agui_langgraph.ui.changes import Edit, Fail, Mount, Unmount, Update, post
from agui_langgraph.ui.current import served_run

# JavaScript clients refuse a patch that could reach a prototype.
UNPATCHABLE = re.compile(r"/(__proto__|constructor/prototype)(/|$)")
_INDEX = re.compile(r"0|[1-9][0-9]*")


class Component:
    """A mounted component. It can be used until the run ends, from any thread or task."""

    def __init__(self, mount: Mount) -> None:
        self.id = mount.id
        self.name = mount.name
        self._mount = mount
        # Kept to check paths where they are given, so appended text is not needed.
        self._shape: Json = jsonable(mount.props)
        self._context = copy_context()
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"<Component {self.name!r} id={self.id!r}>"

    def append(self, path: str, value: Any) -> None:
        """Add an item to the list, or text to the string, at this JSON Pointer."""
        with self._lock:
            target = self._find(path, _keys(path))
            if isinstance(target, list):
                self._add_item(target, f"{path}/-", value)
            elif not isinstance(target, str):
                raise TypeError(f"Cannot append to {path!r} of {self.name!r}: it is not a list or a string.")
            elif not isinstance(value, str):
                raise TypeError(f"{path!r} of {self.name!r} is a string: append a string to it.")
            elif value:
                self._send(Edit("extend", path, jsonable(value)))

    def patch(self, path: str, value: Any) -> None:
        """Set the value at this JSON Pointer. The last key may be new; `""` is all the props."""
        with self._lock:
            if not (keys := _keys(path)):
                self._shape = as_props(value)
                self._send(Edit("replace", path, jsonable(self._shape)))
                return
            holder, key = self._find(path, keys[:-1]), keys[-1]
            if isinstance(holder, dict):
                holder[key] = jsonable(value)
                self._send(Edit("add", path, jsonable(holder[key])))
            elif isinstance(holder, list) and key == "-":
                self._add_item(holder, path, value)
            else:
                self._find(path, keys)
                holder[int(key)] = jsonable(value)
                self._send(Edit("replace", path, jsonable(holder[int(key)])))

    def fail(self, reason: str) -> None:
        """Mark this component as failed, and ignore later changes. The user sees `reason`."""
        self._send(Fail(as_text("reason", reason)))

    def unmount(self) -> None:
        """Remove this component and its children."""
        self._send(Unmount())

    def _add_item(self, items: list[Any], path: str, value: Any) -> None:
        items.append(jsonable(value))
        self._send(Edit("add", path, jsonable(items[-1])))

    def _find(self, path: str, keys: list[str]) -> Any:
        value: Any = self._shape
        for key in keys:
            if isinstance(value, dict) and key in value:
                value = value[key]
            elif isinstance(value, list) and _INDEX.fullmatch(key) and int(key) < len(value):
                value = value[int(key)]
            else:
                raise ValueError(f"The props of {self.name!r} have no {path!r}: {key!r} is not there.")
        return value

    def _send(self, step: Edit | Fail | Unmount) -> None:
        if served_run.get():
            post(Update(self._mount, step))
        else:  # a plain thread does not inherit the run
            self._context.copy().run(post, Update(self._mount, step))


def as_props(value: Any) -> Json:
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json", by_alias=True, round_trip=True)
    props = jsonable(value)
    if not isinstance(props, dict):
        raise TypeError(f"Props are a dict or a pydantic model, not {type(value).__name__}.")
    return props


def as_text(parameter: str, value: object) -> str:
    # Not str(value): an exception's text is not for the browser.
    if not isinstance(value, str):
        raise TypeError(f"{parameter} must be a string, not {type(value).__name__}.")
    return str(jsonable(value))


def _keys(path: str) -> list[str]:
    try:
        keys: list[str] = pointer(as_text("path", path)).parts
    except JsonPointerException:
        raise ValueError(f"{path!r} is not a JSON Pointer, such as '/rows/0'.") from None
    if UNPATCHABLE.search(path):
        raise ValueError(f"Browsers refuse to patch {path!r}. Give the prop another name.")
    return keys
