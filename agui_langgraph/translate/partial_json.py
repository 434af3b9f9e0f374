"""A JSON object that arrives in pieces, as edits to an empty one. Each character is read once.

This feeds a preview, so it is lenient about commas and colons. The tool checks the finished arguments.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from jsonpointer import escape

from agui_langgraph.protocol.jsonable import Json, jsonable
from agui_langgraph.ui.changes import Edit

# A number or a keyword is finished only once something follows it.
_TOKEN = re.compile(r'[\s,:]*+(?:([][{}"])|([-+.\w]++)(?=.))?', re.DOTALL)
_STRING_BODY = re.compile(r'(?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+')
_LONGEST_TOKEN = 400
_MAX_DEPTH = 50
# A list's item shows when it is whole, unless it takes more characters than this.
_ROW_LENGTH = 300


@dataclass(slots=True)
class _Open:
    """An object, list or string that has begun. A string's value is its pieces not yet shown."""

    kind: str
    value: Any
    # Where the next value inside it goes: None for an object that awaits a key.
    key: str | None
    start: int
    path: str = ""
    is_shown: bool = False


class PartialObject:
    def __init__(self) -> None:
        self._stack: list[_Open] = []
        self._unread = ""
        self._read = 0
        self._edits: list[Edit] = []
        self._is_finished = False

    def feed(self, text: str) -> list[Edit]:
        """Raises `ValueError` once the text cannot be an object."""
        text, position = self._unread + text, 0
        while not self._is_finished:
            in_string = self._stack and self._stack[-1].kind == '"'
            reached = self._string(text, position) if in_string else self._token(text, position)
            if reached == position:
                break
            self._read, position = self._read + reached - position, reached
        self._unread = "" if self._is_finished else text[position:]
        if len(self._unread) > _LONGEST_TOKEN:
            raise ValueError("The arguments are not JSON.")
        self._show_unfinished()
        edits, self._edits = self._edits, []
        return edits

    def _token(self, text: str, position: int) -> int:
        token = _TOKEN.match(text, position)
        assert token
        mark, word = token.groups()
        if not self._stack and (word or mark not in (None, "{")):
            raise ValueError("The arguments are not an object.")
        if word:
            self._attach(self._stack[-1], jsonable(json.loads(word)))
        elif mark in ("}", "]"):
            self._close()
        elif mark:
            self._begin(mark)
        return token.end()

    def _string(self, text: str, position: int) -> int:
        body = _STRING_BODY.match(text, position)
        assert body
        end, is_whole = body.end(), text.startswith('"', body.end())
        piece = json.loads(f'"{body[0]}"', strict=False)
        if not is_whole and "\ud800" <= piece[-1:] <= "\udbff":  # the other half of the pair is to come
            piece, end = piece[:-1], end - (1 if body[0].endswith(piece[-1]) else len(r"\ud800"))
        if piece:
            self._stack[-1].value.append(jsonable(piece))
        if is_whole:
            self._close()
        return end + is_whole

    def _begin(self, kind: str) -> None:
        if len(self._stack) >= _MAX_DEPTH:
            raise ValueError("The arguments are nested too deeply.")
        value: Json | list[Any] = {} if kind == "{" else []
        key = "-" if kind == "[" else None
        self._stack.append(_Open(kind, value, key, self._read, is_shown=not self._stack))

    def _close(self) -> None:
        closed = self._stack.pop()
        if not self._stack:
            self._is_finished = True
        elif not closed.is_shown:
            self._attach(self._stack[-1], "".join(closed.value) if closed.kind == '"' else closed.value)
        elif closed.kind == '"':
            self._extend(closed)

    def _attach(self, holder: _Open, value: Any) -> str:
        """Give an object or a list its next key or value, and return the value's path."""
        key = holder.key
        if key is None:
            if not isinstance(value, str):
                raise ValueError("A key is not a string.")
            holder.key = value
            return ""
        if holder.is_shown:
            self._edits.append(Edit("add", f"{holder.path}/{escape(key)}", jsonable(value)))
        if holder.kind == "[":
            holder.value.append(value)
            return f"{holder.path}/{len(holder.value) - 1}"
        holder.value[key], holder.key = value, None
        return f"{holder.path}/{escape(key)}"

    def _show_unfinished(self) -> None:
        for holder, inner in zip(self._stack, self._stack[1:], strict=False):
            if not inner.is_shown:
                is_short_item = holder.kind == "[" and self._read - inner.start <= _ROW_LENGTH
                if holder.key is None or is_short_item:
                    return
                if inner.kind != '"':
                    inner.path, inner.is_shown = self._attach(holder, inner.value), True
                elif inner.value:
                    inner.path, inner.is_shown = self._attach(holder, "".join(inner.value)), True
                    inner.value.clear()
            elif inner.kind == '"':
                self._extend(inner)

    def _extend(self, string: _Open) -> None:
        if string.value:
            self._edits.append(Edit("extend", string.path, "".join(string.value)))
            string.value.clear()
