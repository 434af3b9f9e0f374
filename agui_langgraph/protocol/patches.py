"""Applying JSON Patch."""

from functools import lru_cache
from typing import Any

import jsonpatch
from jsonpointer import JsonPointer

from agui_langgraph.protocol.jsonable import Json, jsonable

# A growing component names the same few paths again and again.
pointer = lru_cache(JsonPointer)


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
