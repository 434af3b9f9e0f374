"""The user's answers to interrupts, as the graph stores them in its conversation.

A node that asks twice, or that fails after asking, stores an answer in a later run than the one that brought
it. So a turn remembers its answers.
"""

from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from agui_langgraph.protocol.jsonable import jsonable
from agui_langgraph.protocol.transcript import ANSWER
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope


class Answers:
    def __init__(self, output: Output, answers: Iterable[Any], earlier: Collection[str]) -> None:
        """`earlier` is what `given` returned in the turn's last run."""
        self._output = output
        self._parts = list(parts_of(jsonable([a for a in answers if not isinstance(a, BaseMessage)])))
        new = _digests(self._parts)
        self._given = new.union(earlier)
        self._to_show = new | (set(earlier) - self._on_screen()) if earlier else new
        # By text, the id that an answer is shown under.
        self._shown: dict[str, str] = {}

    def __bool__(self) -> bool:
        return any(self._parts)

    def has_given(self, value: Any) -> bool:
        """Whether the user gave this value, as an answer or as a part of one."""
        return value in self._parts

    def given(self) -> tuple[str, ...]:
        return tuple(sorted(self._given))

    def show_if_users_own(self, message: HumanMessage, scope: Scope) -> bool:
        """Only the whole text counts. A message with more in it is a prompt that quotes the user."""
        text = message.text.strip()
        if not self._to_show or _digest(text) not in self._to_show or scope.in_tool:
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

    def _on_screen(self) -> set[str]:
        """The answers that the turn shows already, as a message or as the note beside their question."""
        turn = self._output.view.last_turn()
        said = [message.get("content") for message in turn if message["role"] == "user"]
        noted = [m["content"].get("payload") for m in turn if m.get("activityType") == ANSWER]
        return _digests(parts_of([said, noted]))


def _digests(parts: Iterable[Any]) -> set[str]:
    texts = (str(part).strip() for part in parts if type(part) in (str, int, float))
    return {_digest(text) for text in texts if text}


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def parts_of(value: Any) -> Iterator[Any]:
    """A JSON value and everything in it."""
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts_of(item)
