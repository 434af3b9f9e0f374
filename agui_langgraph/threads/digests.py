"""Digests of JSON values, which stay the same when a value has been through a browser.

JavaScript reorders some keys and has only floats: it gives 1.0 back as 1, and rounds a very large integer.
Turns store these digests, so the recipes are part of the record's format.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from agui_langgraph.protocol.jsonable import Json, encode

_LENGTH = 20
_WHOLE_FLOAT = re.compile(rb"\.0[,\]}]")
# With every digit a 0 and every closing bracket a comma: the end of a long integer, and of a large float.
_SHAPE_ONLY = bytes.maketrans(b"123456789]}", b"000000000,,")
_LARGE_NUMBERS = (b"0000000000000000,", b"0e00,")


def digest(value: Any) -> str:
    encoded = encode([value], sort_keys=True)
    # Reading every number again takes several times as long as the rest, and few values need it.
    if _may_have_changing_numbers(encoded):
        encoded = encode(json.loads(encoded, parse_int=_as_in_browser, parse_float=_as_in_browser))
    return hashlib.sha256(encoded).hexdigest()[:_LENGTH]


def digests(values: Json) -> dict[str, str]:
    return {key: digest(value) for key, value in values.items()}


class Recogniser:
    """Says whether a stored digest is that of a client's value. It works each digest out only once."""

    def __init__(self, values: Json) -> None:
        self.keys = values.keys()
        self._values = values
        self._digests: dict[tuple[str, object], str] = {}

    def matches(self, key: str, stored: str | None) -> bool:
        if not stored:
            return False
        recipe = digest if len(stored) == _LENGTH else _version1_digest
        if (key, recipe) not in self._digests:
            self._digests[key, recipe] = recipe(self._values[key])
        return self._digests[key, recipe] == stored

    def keys_in(self, stored: Mapping[str, str]) -> set[str]:
        return {key for key in self.keys if self.matches(key, stored.get(key))}


def _may_have_changing_numbers(encoded: bytes) -> bool:
    shape = encoded.translate(_SHAPE_ONLY)
    return any(number in shape for number in _LARGE_NUMBERS) or _WHOLE_FLOAT.search(encoded) is not None


def _as_in_browser(literal: str) -> float:
    number = float(literal)
    # From 1e21 on, JavaScript too writes a whole number as a float.
    return int(number) if number.is_integer() and abs(number) < 1e21 else number


def _version1_digest(value: Any) -> str:
    """The shorter digest that the journal of version 1 holds."""
    canonical = json.dumps(json.loads(encode(value), parse_int=float), sort_keys=True)
    return hashlib.blake2b(canonical.encode(), digest_size=8).hexdigest()
