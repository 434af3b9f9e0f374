"""Messages that nodes return. Most were streamed already; the rest are shown whole."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage, ToolMessage

from agui_langgraph.convert.messages import calls_of, mark_of
from agui_langgraph.convert.returned import messages_in
from agui_langgraph.protocol.ids import model_call_id
from agui_langgraph.served.visibility import visibility_of_stored
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.replies import ReplyStream
from agui_langgraph.translate.scopes import Scope


class Returned:
    def __init__(self, output: Output, calls: Calls) -> None:
        self._output = output
        self._calls = calls
        # Shown messages that some node has returned.
        self._returned: set[str] = set()

    def adopt(self, messages: list[BaseMessage], scope: Scope, given: Any = None) -> None:
        """`given` is the node's input. What it only passes along, such as examples, is not news."""
        output = self._output
        new = [message for message in messages if message.id not in output.handled]
        output.once_stored.update(
            str(m.id) for m in messages if scope.parent is None or isinstance(m, RemoveMessage)
        )
        claimed = {output.aliases.get(str(message.id), str(message.id)) for message in messages}
        self._returned |= claimed
        if not new:
            return
        passed_along = {message.id for message in messages_in(given)} if scope.subagent else set()
        for message in new:
            if message.id in passed_along:
                continue
            if isinstance(message, ToolMessage):
                self._calls.answer(message, scope)
            elif isinstance(message, AIMessage):
                self._assistant(message, scope, claimed)
            elif isinstance(message, HumanMessage):
                # The user did not write it, so it is a prompt.
                output.hidden.add(str(message.id))
            output.handled.add(str(message.id))

    def _assistant(self, message: AIMessage, scope: Scope, claimed: set[str]) -> None:
        if original := self._streamed_as(message, scope, claimed):
            claimed.add(original)
            self._returned.add(original)
            self._output.alias(message.id, original)
            return
        if text := self._output.reworded(message):
            message = message.model_copy(update={"content": text})
        mark = mark_of(message)
        # A copy that shares `made`, so that the message is still the node's.
        speaker = replace(scope, agent=mark.get("agentId") or scope.wrapped_agent or scope.agent)
        shown_calls = [
            name for call_id, name, _ in calls_of(message) if call_id not in mark.get("hiddenCalls", ())
        ]
        flags = {"emit-messages": not mark.get("hideText"), "emit-tool-calls": shown_calls}
        speaker.visibility = visibility_of_stored(message, ())
        ReplyStream(self._output, self._calls, speaker, flags=flags).finish(message)

    def _streamed_as(self, message: AIMessage, scope: Scope, claimed: set[str]) -> str | None:
        """The message that this one repeats under a new id, as in `AIMessage(reply.text)`."""
        text = message.text.strip()
        call_ids = {call_id for call_id, _, _ in calls_of(message)}
        if not text and not call_ids:
            return None
        # What an earlier node of the same graph streamed, and left for this one to return.
        left_over = [
            message_id
            for message_id, maker in (scope.parent or scope).made.items()
            if maker.subagent is scope.subagent and maker.node and maker.node.ended and not maker.call_id
            if message_id not in self._returned
        ]
        # A subgraph's node returns what was said before a pause only when it ends.
        before_pause = [] if scope.subagent else self._output.unsaved
        for message_id in reversed([*before_pause, *left_over, *scope.made]):
            shown = self._output.view.message(message_id)
            if message_id in claimed or not shown or shown["role"] != "assistant":
                continue
            shown_calls = {model_call_id(call["id"]) for call in shown.get("toolCalls", ())}
            if call_ids <= shown_calls and (call_ids or shown["content"].strip() == text):
                return message_id
        return None
