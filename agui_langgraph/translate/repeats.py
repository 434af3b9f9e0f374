"""Messages that a node returns again. A cached node, or one that returns a constant, repeats their ids."""

from collections.abc import Collection
from typing import Any
from uuid import uuid4

from langchain_core.messages import BaseMessage, HumanMessage, RemoveMessage

from agui_langgraph.convert.mark import mark_of
from agui_langgraph.convert.returned import lacks_id, messages_in
from agui_langgraph.translate.inner import InnerMarks
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scopes
from agui_langgraph.translate.staying import squeezed


class Repeats:
    def __init__(self, output: Output, scopes: Scopes, inner: InnerMarks) -> None:
        self._output = output
        self._scopes = scopes
        self._inner = inner

    def renewed(
        self, messages: list[BaseMessage], given: Any, keys: Collection[str], *, is_cached: bool
    ) -> list[BaseMessage]:
        """The same messages, with a new id for each one of an earlier turn that is now said again."""
        if any(isinstance(message, HumanMessage | RemoveMessage) for message in messages):
            return messages  # the node is handing back the conversation
        earlier = [message for message in messages if self._is_from_earlier_turn(message)]
        held = {message.id: message for message in messages_in(given, None, keys)} if earlier else {}
        new_ids = {m.id: str(uuid4()) for m in earlier if is_cached or _is_said_again(m, held.get(m.id))}
        for new_id in new_ids.values():
            self._inner.count_as_stored(new_id)
        return [m.model_copy(update={"id": new_ids[m.id]}) if m.id in new_ids else m for m in messages]

    def not_yet_shown(self, cached: list[BaseMessage]) -> list[BaseMessage]:
        """LangGraph also reports as cached what a task wrote before its sibling paused the graph."""
        turn = self._output.view.last_turn()
        shown = {squeezed(message.get("content")) for message in turn if message["role"] == "assistant"}
        return [message for message in cached if not (lacks_id(message) and squeezed(message.text) in shown)]

    def _is_from_earlier_turn(self, message: BaseMessage) -> bool:
        shown_id, view = self._output.shown_id(message.id), self._output.view
        if shown_id in self._scopes.root.made or not view.has(shown_id):
            return False
        return all(shown["id"] != shown_id for shown in view.last_turn())


def _is_said_again(message: BaseMessage, held: BaseMessage | None) -> bool:
    """As opposed to being handed back from the node's input, or edited. `held` is the input's copy."""
    if held is None or held is message:
        return held is None
    if mark_of(held).get("fromClient"):
        return not mark_of(message).get("fromClient") and squeezed(held.text) == squeezed(message.text)
    return held == message
