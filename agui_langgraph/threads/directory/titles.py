"""A thread's title is one line of text."""

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import jsonable

LONGEST = 200
_LONGEST_FROM_MESSAGE = 80
_CONTROL_TO_SPACE = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")


def from_text(text: str) -> str:
    """The title that a first message gives its thread."""
    line = _one_line(text.lstrip()[: 2 * LONGEST])
    return line if len(line) <= _LONGEST_FROM_MESSAGE else f"{line[: _LONGEST_FROM_MESSAGE - 1].rstrip()}…"


def checked(title: object) -> str:
    """A title that a user chose. Raises `RequestError`."""
    line = _one_line(title) if isinstance(title, str) else ""
    if not 0 < len(line) <= LONGEST:
        message = f"title: must be text of 1 to {LONGEST} characters."
        raise RequestError(422, "invalid_title", message, field="title")
    return line


def _one_line(text: str) -> str:
    return " ".join(jsonable(text).translate(_CONTROL_TO_SPACE).split())
