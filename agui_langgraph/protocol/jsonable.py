"""Any Python value as JSON, without failing and without exposing an object's internals."""

import base64
import dataclasses
import math
from collections import deque
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

import msgspec
from langchain_core.runnables import Runnable
from pydantic import AnyUrl, BaseModel, SecretBytes, SecretStr
from pydantic_core import from_json, to_jsonable_python

Json = dict[str, Any]

_MAX_DEPTH = 100
_PLAIN = frozenset((int, bool, type(None)))
_SEQUENCES = (list, tuple, set, frozenset, deque)
_SCALARS = (date, time, timedelta, Decimal, UUID, PurePath, AnyUrl, SecretStr, SecretBytes)
# Legal in JSON, but many line readers split on them.
_LINE_BREAKS = [(char.encode(), b"\\u%04x" % ord(char)) for char in "\x85\u2028\u2029"]
_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="deterministic").encode


def encode(value: Any, *, sort_keys: bool = False) -> bytes:
    """One line of JSON. `value` holds only what `jsonable` returns, and any strings."""
    to_json = _encode_sorted if sort_keys else _encode
    try:
        line = to_json(value)
    except (UnicodeEncodeError, TypeError):  # a lone surrogate, or a value that a Python caller passed
        line = to_json(jsonable(value))
    if not line.isascii():
        for raw, escaped in _LINE_BREAKS:
            line = line.replace(raw, escaped)
    return line


def jsonable(value: Any, *within: object) -> Any:
    """A copy made of dicts, lists and JSON scalars. What is not data becomes `<TypeName>`.

    `within` are the containers around a value that is part of a larger one.
    """
    return _copy(value, set(map(id, within)))


def _copy(value: Any, enclosing: set[int]) -> Any:
    kind = type(value)
    if kind is not dict and kind is not list:
        if kind in _PLAIN or (kind is str and value.isascii()):
            return value
        if isinstance(value, Enum):
            return _copy(value.value, enclosing)
        if isinstance(value, str | int | float):
            return _scalar(value)
    if (identity := id(value)) in enclosing or len(enclosing) >= _MAX_DEPTH:
        return "<cycle>" if identity in enclosing else "<too deep>"
    enclosing.add(identity)
    try:
        return _copy_mapping(value, enclosing) if kind is dict else _copy_object(value, enclosing)
    except Exception:  # the value's own code failed
        return f"<{kind.__name__}>"
    finally:
        enclosing.remove(identity)


def _scalar(value: str | float) -> str | float | None:
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, int):
        return int(value)
    return float(value) if math.isfinite(value) else None


def _copy_mapping(value: Mapping[Any, Any], enclosing: set[int]) -> Json:
    # State is mostly plain keys and values, and a call for each would double the cost.
    copy = {}
    for key, item in value.items():
        is_plain = type(item) in _PLAIN or (type(item) is str and item.isascii())
        copy[key if type(key) is str and key.isascii() else _key(key)] = (
            item if is_plain else _copy(item, enclosing)
        )
    return copy


def _copy_object(value: Any, enclosing: set[int]) -> Any:
    if isinstance(value, _SEQUENCES):
        return [_copy(item, enclosing) for item in value]
    if isinstance(value, Mapping):
        return _copy_mapping(value, enclosing)
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, _SCALARS):
        return str(value) if isinstance(value, PurePath) else to_jsonable_python(value)
    # Models and tools are pydantic objects too, and hold prompts and keys.
    if isinstance(value, BaseModel) and not isinstance(value, Runnable):
        fields = value.model_dump(warnings=False)
        if isinstance(fields, dict):
            fields |= {name: item for name, item in value if name in fields and _holds_runnable(item)}
        return _copy(fields, enclosing)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        public = [field.name for field in dataclasses.fields(value) if field.repr and field.name[0] != "_"]
        return {name: _copy(getattr(value, name), enclosing) for name in public}
    if type(value).__module__ == "numpy":
        return _copy(value.tolist(), enclosing)
    return f"<{type(value).__name__}>"


def _holds_runnable(value: Any) -> bool:
    if isinstance(value, Runnable):
        return True
    items = vars(value) if isinstance(value, BaseModel) else value
    items = items.values() if isinstance(items, dict) else items if isinstance(items, list | tuple) else ()
    return any(map(_holds_runnable, items))


def _key(key: Any) -> str:
    plain = jsonable(key)
    return plain if isinstance(plain, str) else _encode(plain).decode()


def parsed_arguments(arguments: str) -> Any:
    """A tool call's arguments, or their text if that is not JSON."""
    try:
        return from_json(arguments or "{}")
    except ValueError:
        return arguments


def present(**fields: Any) -> Json:
    """The fields that are not None: AG-UI clients reject a null where a field is optional."""
    return {name: value for name, value in fields.items() if value is not None}
