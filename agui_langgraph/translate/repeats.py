"""Messages whose ids mislead: a shown reply under a new id, and a new reply under an earlier turn's id.

A node may copy one reply, as `AIMessage(reply.text)` does, or rebuild the whole conversation from copies.
"""

from collections.abc import Collection
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage

from agui_langgraph.convert.calls import calls_of, hiding_keys
from agui_langgraph.convert.mark import mark_of
from agui_langgraph.convert.reply import read_reply
from agui_langgraph.convert.returned import lacks_id, last_human_position, messages_in
from agui_langgraph.convert.text import squeezed
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.ids import model_call_id
from agui_langgraph.protocol.result import Presentation
from agui_langgraph.translate.inner import InnerMarks
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope, Scopes


class Repeats:
    def __init__(self, output: Output, scopes: Scopes, inner: InnerMarks, earlier: Presentation) -> None:
        self._output = output
        self._scopes = scopes
        self._inner = inner
        self._earlier = earlier

    def without_shown(
        self,
        unknown: list[BaseMessage],
        returned: list[BaseMessage],
        scope: Scope,
        *,
        is_cached: bool = False,
    ) -> list[BaseMessage]:
        """Leaves out what repeats a shown reply. If that reply is this turn's, the two ids are linked.

        `returned` is the whole result. A reply that is in it under its own id cannot be another's original.
        """
        unknown = self._not_shown_before_pause(unknown) if is_cached else unknown
        if not any(isinstance(message, AIMessage) for message in unknown):
            return unknown
        claimed = {self._output.shown_id(message.id) for message in returned}
        candidates, history = self._candidates(scope, is_cached=is_cached), set()
        if (position := self._position_of_question(returned)) is not None:
            candidates = [*(shown["id"] for shown in self._output.view.last_turn()), *candidates]
            history = _history_in(returned[:position])
        candidates = [key for key in candidates if key not in claimed]
        rest = []
        for message in unknown:
            if message.id in history:
                self._output.hide(*hiding_keys(message))
            elif isinstance(message, AIMessage) and (shown := self._original(message, candidates)):
                candidates = [key for key in candidates if key != shown]
                self._output.alias(message.id, shown)
            else:
                rest.append(message)
        return rest

    def renewed(
        self, messages: list[BaseMessage], given: Any, keys: Collection[str], node: Scope, *, is_cached: bool
    ) -> list[BaseMessage]:
        """The same messages, with a new id for each one of an earlier turn that is now said again.

        A cached node does that, and so does one that returns a constant.
        """
        if any(isinstance(message, HumanMessage | RemoveMessage) for message in messages):
            return messages  # the node is handing back the conversation
        for message in filter(self._is_from_earlier_turn, messages):
            # A node that gives all its replies one id has not edited the earlier turn's.
            if isinstance(message, AIMessage) and (streamed := self._original(message, [*node.made])):
                self._output.alias(message.id, streamed)
        earlier = [message for message in messages if self._is_from_earlier_turn(message)]
        held = {message.id: message for message in messages_in(given, None, keys)} if earlier else {}
        new_ids = {m.id: str(uuid4()) for m in earlier if is_cached or _is_said_again(m, held.get(m.id))}
        for new_id in new_ids.values():
            self._inner.count_as_stored(new_id)
        return [m.model_copy(update={"id": new_ids[m.id]}) if m.id in new_ids else m for m in messages]

    def overwritten(
        self, messages: list[BaseMessage], given: Any, keys: Collection[str], node: Scope
    ) -> list[str]:
        """The shown replies of this turn under whose ids the node stores what it has streamed itself.

        From here on, each such id stands for the new reply.
        """
        reused = [m for m in messages if m.id not in node.made and self._output.is_known(m.id)]
        if not (reused and node.made):
            return []
        held = {message.id: message for message in messages_in(given, None, keys)}
        # A nested graph can overwrite only its own copy of what it was given.
        within = node.subagent.made if node.subagent else (m["id"] for m in self._output.view.last_turn())
        earlier, replaced = [key for key in within if key not in node.made], []
        for new in reused:
            old = held.get(new.id)
            if not (isinstance(old, AIMessage) and isinstance(new, AIMessage)) or old is new or old == new:
                continue
            streamed, shown = self._original(new, [*node.made]), self._original(old, earlier)
            if streamed and shown:
                self._output.alias(new.id, streamed)
                replaced.append(shown)
        return replaced

    def _position_of_question(self, messages: list[BaseMessage]) -> int | None:
        """Where the user's message is, under any id. A list that has it is a conversation handed back."""
        if not (question := self._output.view.question()):
            return None
        own = next((n for n, message in enumerate(messages) if message.id == question["id"]), None)
        return last_human_position(messages, text_of(question.get("content"))) if own is None else own

    def _not_shown_before_pause(self, cached: list[BaseMessage]) -> list[BaseMessage]:
        """LangGraph also reports as cached what a task wrote before its sibling paused the graph."""
        turn = self._output.view.last_turn()
        shown = {squeezed(message.get("content")) for message in turn if message["role"] == "assistant"}
        return [message for message in cached if not (lacks_id(message) and squeezed(message.text) in shown)]

    def _candidates(self, scope: Scope, *, is_cached: bool) -> list[str]:
        """The ids of what this node's result may repeat, likeliest last."""
        # What an earlier node of the same graph streamed, and left for this one to return.
        left_over = [
            key
            for key, maker in (scope.parent or scope).made.items()
            if key not in self._inner.returned
            if maker.subagent is scope.subagent and maker.node and maker.node.ended and not maker.call_id
        ]
        if scope.subagent:
            # A nested task's stored result has ids that its tuples and dicts lacked when they were shown.
            earlier = [*self._earlier.drafts] if is_cached else []
        else:
            # A subgraph's node returns what was said before a pause only when it ends.
            earlier = [*self._earlier.unsaved, *self._earlier.provisional]
        return [*earlier, *left_over, *scope.made]

    def _original(self, message: AIMessage, candidates: list[str]) -> str | None:
        """Replies are the same if they make the same calls or, having none, have the same text."""
        text, call_ids = fingerprint(message)
        for key in reversed(candidates) if text or call_ids else ():
            if (shown := self._output.view.message(key)) and shown["role"] == "assistant":
                shown_calls = {model_call_id(call["id"]) for call in shown.get("toolCalls", ())}
                if (call_ids <= shown_calls) if call_ids else (squeezed(shown.get("content")) == text):
                    return key
        return None

    def _is_from_earlier_turn(self, message: BaseMessage) -> bool:
        shown_id, view = self._output.shown_id(message.id), self._output.view
        if shown_id in self._scopes.root.made or not view.has(shown_id):
            return False
        return all(shown["id"] != shown_id for shown in view.last_turn())


def fingerprint(message: AIMessage) -> tuple[str, frozenset[str]]:
    """What a reply is known by when its id is of no use: its text, and the ids of its calls."""
    return squeezed(read_reply(message).text), frozenset(call_id for call_id, _, _ in calls_of(message))


def _history_in(before_question: list[BaseMessage]) -> set[str | None]:
    """The ids of these messages if they are earlier turns, or stand in for them. A lone greeting is not."""
    is_history = any(isinstance(message, HumanMessage | RemoveMessage) for message in before_question)
    return {message.id for message in before_question} if is_history else set()


def _is_said_again(message: BaseMessage, held: BaseMessage | None) -> bool:
    """As opposed to being handed back from the node's input, or edited. `held` is the input's copy."""
    if held is None or held is message:
        return held is None
    if mark_of(held).get("fromClient"):
        return not mark_of(message).get("fromClient") and squeezed(held.text) == squeezed(message.text)
    return held == message
