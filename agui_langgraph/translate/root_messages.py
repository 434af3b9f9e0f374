"""Which of the root graph's messages are new. It reports the whole list after each step."""

from typing import Any

from langchain_core.messages import BaseMessage

from agui_langgraph.convert.messages import BY_POSITION, as_messages
from agui_langgraph.convert.returned import added_since, is_numbered, messages_in
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.translate.inner import InnerMarks
from agui_langgraph.translate.output import Output


class RootMessages:
    """A *numbered* message is a stored tuple or dict. Its id only gives its position, so it may change."""

    def __init__(self, served: ServedGraph, output: Output, inner: InnerMarks) -> None:
        # The ids of all that the root has held at some point, or that a node has removed from it.
        self.once_stored: set[str] = set()
        self._served = served
        self._output = output
        self._inner = inner
        # By id, the content of what the root started with. A graph with state reports that first, and an
        # entrypoint reports only its result.
        self._start: dict[str | None, object] | None = None if served.stores_messages else {}
        # The same for the numbered messages that it has stored since.
        self._numbered: dict[str | None, object] = {}
        self._seen: set[str | None] = set()
        # The last report, if it had no numbered message.
        self._last: list[BaseMessage] = []

    def read(self, values: Any) -> list[BaseMessage]:
        """The messages in the root's state, or in an entrypoint's result."""
        if not (key := self._served.messages_key):
            return []
        if not self._served.stores_messages:
            return messages_in(values, None, (key,))
        held = values.get(key) or []
        if isinstance(held, list) and self._goes_on(held):
            return self._last + as_messages(held[len(self._last) :], BY_POSITION, start=len(self._last))
        return as_messages(held, BY_POSITION)

    def added(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        """Those that no earlier report had."""
        if self._start is None:
            self._start = self._began_with(messages)
        unread = messages[len(self._last) :] if self._goes_on(messages) else messages
        if any(map(is_numbered, unread)):
            added, self._last = added_since(messages, self._start), []
            self._note_numbered(added)
        else:
            added, self._last = [m for m in unread if m.id not in self._seen], messages
        self._seen.update(message.id for message in added)
        self.once_stored.update(str(message.id) for message in added)
        return added

    def _goes_on(self, messages: list[Any]) -> bool:
        """A step usually only appends. Lists compare their items by identity first, so this is quick."""
        return messages[: len(self._last)] == self._last

    def _began_with(self, messages: list[BaseMessage]) -> dict[str | None, object]:
        # The list is the graph's own, so a quick node may have added to it before it is read here.
        start: dict[str | None, object] = {
            m.id: m.content for m in messages if self._output.is_known(m.id) or is_numbered(m)
        }
        self._seen.update(start)
        self.once_stored.update(map(str, start))
        self._inner.held_before.update(map(self._output.shown_id, start))
        return start

    def _note_numbered(self, added: list[BaseMessage]) -> None:
        for message in filter(is_numbered, added):
            if self._numbered.get(message.id) != message.content:
                self._numbered[message.id] = message.content
                self._output.forget(str(message.id))
