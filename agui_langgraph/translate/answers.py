"""The user's answers to interrupts, as the graph stores them in its conversation."""

from collections.abc import Iterable, Iterator
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from agui_langgraph.protocol.jsonable import jsonable
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope


class Answers:
    def __init__(self, output: Output, answers: Iterable[Any]) -> None:
        self._output = output
        self._parts = list(parts_of(jsonable([a for a in answers if not isinstance(a, BaseMessage)])))
        self._texts = {str(part).strip() for part in self._parts if type(part) in (str, int, float)} - {""}
        # By text, the id that an answer is shown under.
        self._shown: dict[str, str] = {}

    def __bool__(self) -> bool:
        return any(self._parts)

    def has_given(self, value: Any) -> bool:
        """Whether the user gave this value, as an answer or as a part of one."""
        return value in self._parts

    def show_if_users_own(self, message: HumanMessage, scope: Scope) -> bool:
        """Only the whole text counts. A message with more in it is a prompt that quotes the user."""
        text = message.text.strip()
        if text not in self._texts or scope.in_tool:
            return False
        # A tuple or a dict comes back with another id once it is stored.
        if text not in self._shown:
            message_id = self._shown[text] = str(message.id)
            emit, metadata = self._output.emit, {"answer": True}
            emit(
                {"type": "TEXT_MESSAGE_START", "messageId": message_id, "role": "user", "metadata": metadata}
            )
            emit({"type": "TEXT_MESSAGE_CONTENT", "messageId": message_id, "delta": str(message.text)})
            emit({"type": "TEXT_MESSAGE_END", "messageId": message_id})
        self._output.alias(message.id, self._shown[text])
        return True


def parts_of(value: Any) -> Iterator[Any]:
    """A JSON value and everything in it."""
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts_of(item)
