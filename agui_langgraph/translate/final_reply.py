"""A reply that is in no message: a graph's output keys, or an agent's structured response."""

from collections.abc import Iterable
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage

from agui_langgraph.convert.text import squeezed
from agui_langgraph.protocol.frame_limit import FRAME_BYTES
from agui_langgraph.protocol.jsonable import encode, jsonable
from agui_langgraph.protocol.transcript import DATA
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.translate.inner import InnerMarks
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.returned import Returned
from agui_langgraph.translate.scopes import Scope

# Where `create_agent(response_format=...)` puts its result.
_STRUCTURED = "structured_response"


class FinalReply:
    def __init__(
        self,
        served: ServedGraph,
        output: Output,
        returned: Returned,
        inner: InnerMarks,
        written: Iterable[str],
    ) -> None:
        self._served = served
        self._output = output
        self._returned = returned
        self._inner = inner
        # A checkpointed graph still holds the last turn's output, so only what this turn wrote is its reply.
        self._written = set(written)

    def written(self) -> tuple[str, ...]:
        return tuple(sorted(self._written))

    def note_writes(self, keys: Iterable[str], *, is_hidden: bool) -> None:
        outputs = {key for key in keys if key in self._served.output_keys or key == _STRUCTURED}
        self._written = self._written - outputs if is_hidden else self._written | outputs

    def show(self, values: Any, messages: list[BaseMessage], root: Scope) -> None:
        served = self._served
        if served.state_schema and isinstance(values, dict):
            values = {key: values[key] for key in self._written if key in values}
        if (reply := served.reply(values)) is None and _STRUCTURED in self._written:
            reply = jsonable(values.get(_STRUCTURED)) if self._is_only_a_call(messages) else None
        if isinstance(reply, str):
            self._show_text(reply, root)
        elif reply is not None:
            self._show_data(reply, root)
        elif isinstance(values, str):
            # An entrypoint with a chat may return the text of a reply that it streamed.
            self._claim(values, root)

    def _is_only_a_call(self, messages: list[BaseMessage]) -> bool:
        """Whether the agent ended on a visible call to its output tool, with nothing said."""
        last = next((message for message in reversed(messages) if isinstance(message, AIMessage)), None)
        shown = self._output.view.message(self._output.shown_id(last.id)) if last else None
        return bool(shown and "toolCalls" in shown)

    def _claim(self, text: str, root: Scope) -> bool:
        for message in reversed(self._output.view.last_turn()):
            is_this_turns = message["id"] in root.made or message.get("metadata", {}).get("inner")
            if (
                is_this_turns
                and message["role"] == "assistant"
                and squeezed(message.get("content")) == squeezed(text)
            ):
                self._inner.count_as_stored(message["id"])
                return True
        return False

    def _show_text(self, text: str, root: Scope) -> None:
        if text.strip() and not self._claim(text, root):
            message = AIMessage(text, id=str(uuid4()))
            self._returned.show_emitted(message, root)
            self._inner.count_as_stored(self._output.shown_id(message.id))

    def _show_data(self, value: Any, root: Scope) -> None:
        if len(encode(value)) > FRAME_BYTES:
            self._show_text("The result is too large to send.", root)
            return
        root.record(message_id := str(uuid4()))
        self._inner.count_as_stored(message_id)
        self._output.emit(
            {
                "type": "ACTIVITY_SNAPSHOT",
                "messageId": message_id,
                "activityType": DATA,
                "content": {"value": value},
            },
            root,
        )
