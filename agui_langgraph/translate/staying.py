"""Which replies stay in the conversation. Every visible model call streams, and afterwards:

1. What the root graph stored stays. So do nested agents' stored turns, and calls with a tag or an `agent_id`.
2. Any other call, such as a router's or a grader's, is working text. It is taken back once the turn has a
   stored answer. If the turn has none, it stays. So does a later reply that the graph keeps as its result.
3. A reply that its node kept nowhere, while storing another, was replaced. It is taken back, tagged or not.

A reply that led to something is never taken back: one whose tools ran, or that brought an image.
"""

import re
from collections.abc import Iterable
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage

from agui_langgraph.convert.reply import read_reply
from agui_langgraph.convert.returned import writes_in
from agui_langgraph.convert.text import squeezed
from agui_langgraph.protocol.ids import media_id, reasoning_id, reply_id
from agui_langgraph.protocol.jsonable import Json, jsonable
from agui_langgraph.protocol.result import Presentation
from agui_langgraph.protocol.transcript import DATA, MEDIA
from agui_langgraph.translate.answers import parts_of
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.drafts import Drafts
from agui_langgraph.translate.inner import InnerMarks
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.rollback import REPLACED, WORKING, Rollback
from agui_langgraph.translate.scopes import Scope, Scopes
from agui_langgraph.upstream import tags

# Only its name tells a key that holds the graph's result from one that holds a summary or a grade.
_RESULT_KEY = re.compile(r"final_.+|(.+_)?report|answer|response|reply|output")


class Staying:
    """Ids here are the ones that messages are shown under."""

    def __init__(
        self,
        output: Output,
        scopes: Scopes,
        calls: Calls,
        rollback: Rollback,
        inner: InnerMarks,
        drafts: Drafts,
        earlier: Presentation,
    ) -> None:
        self._output = output
        self._view = output.view
        self._scopes = scopes
        self._calls = calls
        self._rollback = rollback
        self._earlier = earlier
        self._drafts = drafts
        self._inner = inner
        self._is_over = False
        # What nested graphs have stored, under any key.
        self._nested_turns: set[str] = set()
        # The final text of nested agents' messages that changed after they were shown.
        self._new_texts: dict[str, str] = {}

    def root_holds(self, added: list[BaseMessage]) -> None:
        for shown_id in self._shown_ids(added):
            self._inner.count_as_stored(shown_id)
        self._take_back_unrendered(added)

    def node_ended(
        self,
        node: Scope,
        result: Any,
        chat: list[BaseMessage],
        others: list[BaseMessage],
        *,
        stores_new_reply: bool,
    ) -> None:
        """Rule 3. `chat` and `others` are the messages in the node's result."""
        self._take_back_unrendered(chat)
        if stores_new_reply:
            self._drafts.replying(node)
        own = [key for key, model in _replies(node).items() if model.node is node]
        stored = self._shown_ids(chat)
        if not stores_new_reply and stored.isdisjoint(own):
            return
        removed = {self._output.shown_id(m.id) for m in chat if isinstance(m, RemoveMessage)}
        if not removed <= self._scopes.root.made.keys():
            removed = set()  # the graph is trimming its context, which leaves the conversation as it is
        returned = stored | self._shown_ids(others)
        unreturned = [key for key in own if key not in returned]
        kept_texts = _texts_beside_replies(result, chat) if unreturned else []
        for key in [*unreturned, *removed]:
            text = squeezed((self._view.message(key) or {}).get("content") or "")
            is_kept = key not in removed and any(text in kept for kept in kept_texts)
            if text and not is_kept and self._may_go(key):
                self._rollback.take_back(key, REPLACED)

    def replaced(self, keys: Iterable[str]) -> None:
        """The graph has stored other replies in place of these."""
        for key in filter(self._may_go, keys):
            self._rollback.take_back(key, REPLACED)

    def node_returned(self, node: Scope, chat: list[BaseMessage], others: list[BaseMessage]) -> None:
        self._inner.node_returned(node, returned := self._shown_ids(chat))
        if node.subagent:
            self._nested_turns |= returned | self._shown_ids(others)

    def graph_ended(self, graph: Scope, messages: list[BaseMessage]) -> None:
        """A guardrail may change a reply in place, or store another under its id."""
        for message in messages:
            key = self._output.shown_id(message.id)
            shown = self._view.message(key) if key in graph.made else None
            if shown and shown.get("content") and isinstance(message, AIMessage):
                text = read_reply(message).text
                if squeezed(text) != squeezed(shown["content"]) and not self._output.is_reworded(message.id):
                    self._new_texts[key] = text

    def settle(self, values: Any, *, is_over: bool) -> None:
        """Rule 2: take back working text. `values` is the state that the run ended with.

        Text after the last answer stays until the turn is over, since it may be a question to the user.
        """
        self._is_over = is_over
        order = [*self._earlier.provisional, *self._earlier.drafts, *self._scopes.root.made]
        last_answer = max((n for n, key in enumerate(order) if self._is_answer(key)), default=None)
        passed = {reply_id(key) for key in order[: last_answer or 0]}
        if is_over and (last_answer is not None or self._was_answered_before_pause()):
            doomed = [key for key in self.working() if key in passed or not self._is_result(key, values)]
        else:
            passed -= self._inner.owed()
            doomed = [key for key in self.working() if key in passed]
        for key in reversed(doomed):
            self._rollback.take_back(key, WORKING)

    def working(self) -> list[str]:
        """The replies that are only steps on the way, as far as is known yet."""
        untagged = [key for key, model in _replies(self._scopes.root).items() if not model.is_tagged]
        return [
            key
            for key in (*self._earlier.provisional, *untagged)
            if not (key in self._inner.stored or key in self._inner.held_before or key in self._nested_turns)
            if self._may_go(key)
        ]

    def amendments(self) -> dict[str, Json]:
        """By id, the messages as they should end up, where no event can say so."""
        # Until the turn is over, a node that paused may yet store what it showed before.
        drafts = [key for key in self._earlier.drafts if self._is_over or key not in self._earlier.unsaved]
        amended = self._inner.amendments([*self._earlier.provisional, *drafts])
        for key, text in self._new_texts.items():
            if (message := amended.get(key) or self._view.message(key)) and message["role"] == "assistant":
                amended[key] = message | {"content": text}
        return amended

    def _may_go(self, key: str) -> bool:
        message = self._view.message(key) or self._view.message(reasoning_id(key))
        if not message or message["role"] == "activity" or self._view.has(media_id(key)):
            return False
        if message.get("metadata", {}).get("status") == "superseded":
            return False
        return not any(self._calls.has_effect(call["id"]) for call in message.get("toolCalls", ()))

    def _is_answer(self, key: str) -> bool:
        message = self._view.message(key) if reply_id(key) in self._inner.stored else None
        return bool(message and self._reads_as_answer(message))

    def _is_result(self, key: str, values: Any) -> bool:
        """Whether this reply is most of a key such as `final_report`. The graph may have added sources."""
        text = squeezed((self._view.message(key) or {}).get("content"))
        named = values.items() if isinstance(values, dict) else ()
        results = (squeezed(value) for name, value in named if _RESULT_KEY.fullmatch(str(name)))
        return any(text in result and 2 * len(text) > len(result) for result in results)

    def _reads_as_answer(self, message: Json) -> bool:
        if message["role"] == "activity":
            return message["activityType"] in (MEDIA, DATA)
        # Words that lead up to a tool's result are not the answer.
        leads_on = any(self._calls.was_run(call["id"]) for call in message.get("toolCalls", ()))
        return message["role"] == "assistant" and bool(squeezed(message.get("content"))) and not leads_on

    def _was_answered_before_pause(self) -> bool:
        return bool(self._earlier.provisional) and any(
            message["id"] in self._inner.held_before
            and "toolCalls" not in message
            and self._reads_as_answer(message)
            for message in self._view.last_turn()
        )

    def _take_back_unrendered(self, messages: list[BaseMessage]) -> None:
        """A node may give a reply a `do-not-render-` id after it has streamed."""
        for message in messages:
            if tags.is_unrendered_id(message.id) and isinstance(message, AIMessage):
                self._rollback.take_back(self._output.shown_id(message.id), REPLACED)

    def _shown_ids(self, messages: Iterable[BaseMessage]) -> set[str]:
        return {self._output.shown_id(m.id) for m in messages if not isinstance(m, RemoveMessage)}


def _replies(scope: Scope) -> dict[str, Scope]:
    """The model calls in this scope that showed something, by the id of each one's message."""
    first_ids: dict[Scope, str] = {}
    for key, maker in scope.made.items():
        if maker.kind == "chat_model":
            first_ids.setdefault(maker, reply_id(key))
    return {key: model for model, key in first_ids.items()}


def _texts_beside_replies(result: Any, chat: list[BaseMessage]) -> list[str]:
    """Every text that a node's result holds, but for those of the assistant messages that it stores."""
    replies = {squeezed(message.text) for message in chat if isinstance(message, AIMessage)}
    values = jsonable([written for _, written in writes_in(result)])
    texts = [squeezed(part) for part in parts_of(values) if isinstance(part, str)]
    return [text for text in texts if text not in replies]
