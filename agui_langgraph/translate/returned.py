"""Messages that nodes return. Most were streamed already; the rest are shown whole, if not private."""

from collections.abc import Iterable
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage, ToolMessage

from agui_langgraph.convert.calls import hiding_keys
from agui_langgraph.convert.returned import (
    all_messages_in,
    lacks_id,
    messages_in,
    other_messages_in,
)
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.visibility import NOTHING, visibility_of_run, visibility_of_stored
from agui_langgraph.translate.answers import Answers
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.repeats import Repeats, fingerprint
from agui_langgraph.translate.replies import ReplyStream
from agui_langgraph.translate.root_messages import RootMessages
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.translate.staying import Staying


class Returned:
    def __init__(
        self,
        served: ServedGraph,
        output: Output,
        calls: Calls,
        staying: Staying,
        root_messages: RootMessages,
        repeats: Repeats,
        answers: Answers,
    ) -> None:
        self._hide = served.settings.hide
        self._chat_keys = (served.messages_key,) if served.messages_key else ()
        self._output = output
        self._calls = calls
        self._staying = staying
        self._root_messages = root_messages
        self._repeats = repeats
        self._answers = answers
        # By message id, the `nostream` model calls. Their replies are shown if a node returns them.
        self._quiet_calls: dict[str | None, Scope] = {}
        # Hidden tuples and dicts get their ids only when stored, so they are known again by `fingerprint`.
        self._hidden_replies: set[object] = set()

    def keys_for(self, scope: Scope) -> tuple[str, ...]:
        """Where messages to show may be. A nested agent has its own, whatever the root calls its chat."""
        return (*self._chat_keys, "messages") if scope.subagent or scope.in_tool else self._chat_keys

    def quiet_call_ended(self, model: Scope, message: AIMessage) -> None:
        self._quiet_calls[message.id] = model

    def hidden_run_ended(self, scope: Scope, result: Any, given: Any) -> None:
        """What a hidden run makes stays hidden, whoever passes it on."""
        for message in self._unknown(all_messages_in(result, given, self._chat_keys), given):
            if isinstance(message, ToolMessage):
                self._calls.answer(message, scope)
            elif isinstance(message, AIMessage):
                self._conceal(message)
            else:
                self._output.hide(str(message.id))

    def node_ended(self, node: Scope, result: Any, given: Any, *, is_cached: bool = False) -> None:
        if node.hidden:
            self.hidden_run_ended(node, result, given)
        if node.is_silent:
            return
        keys = self.keys_for(node)
        chat = messages_in(result, given, keys)
        chat = self._repeats.renewed(chat, given, keys, node, is_cached=is_cached)
        self._staying.replaced(self._repeats.overwritten(chat, given, keys, node))
        removed = {str(message.id) for message in chat if isinstance(message, RemoveMessage)}
        if removed and not (node.subagent and _drops_a_prompt(removed, messages_in(given, None, keys))):
            self._root_messages.once_stored |= removed
        # Under other keys, a message only settles what is on screen: nothing new is shown from there.
        others = other_messages_in(result, keys)
        unknown = self._unknown(chat, given if node.subagent else None)
        unshown = self._repeats.without_shown(unknown, chat, node, is_cached=is_cached)
        self._repeats.without_shown(self._unknown(others, given), others, node)
        self._staying.node_ended(node, result, chat, others, stores_new_reply=self._has_reply(unshown, node))
        self._show(unshown, node)
        self._staying.node_returned(node, chat, others)
        for message in others:
            if isinstance(message, ToolMessage):
                self._calls.answer(message, node)

    def root_holds(self, messages: list[BaseMessage], root: Scope) -> None:
        """An entrypoint's messages are only seen here. So are the ids that tuples and dicts end up with."""
        if added := self._root_messages.added(messages):
            self._show(self._repeats.without_shown(self._unknown(added), messages, root), root)
            self._staying.root_holds(added)

    def show_emitted(self, message: AIMessage, scope: Scope) -> None:
        """A message that a node sends on purpose, whatever it has said about its model calls."""
        visibility = visibility_of_stored(message, self._hide)
        ReplyStream(self._output, self._calls, scope.speaker(scope.agent, visibility)).finish(message)

    def _unknown(self, messages: list[BaseMessage], given: Any = None) -> list[BaseMessage]:
        """Leaves out what was only passed along from the input, such as a nested agent's examples."""
        unknown = [m for m in messages if not self._output.is_known(m.id)]
        passed_along = {message.id for message in all_messages_in(given)} if unknown else ()
        return [message for message in unknown if message.id not in passed_along]

    def _show(self, messages: Iterable[BaseMessage], scope: Scope) -> None:
        for message in messages:
            if isinstance(message, ToolMessage):
                self._calls.answer(message, scope)
            elif isinstance(message, AIMessage):
                self._show_reply(message, scope)
            elif isinstance(message, HumanMessage) and not self._answers.show_if_users_own(message, scope):
                # The user did not write it, so it is a prompt.
                self._output.hide(str(message.id))
            if not isinstance(message, RemoveMessage):
                self._output.pass_over(message.id)

    def _show_reply(self, message: AIMessage, scope: Scope) -> None:
        speaker = self._speaker(message, scope)
        if not speaker.visibility.shows_text and lacks_id(message):
            self._hidden_replies.add(fingerprint(message))
        if text := self._output.without_exception(message):
            message = message.model_copy(update={"content": text})
        ReplyStream(self._output, self._calls, speaker).finish(message)

    def _speaker(self, message: AIMessage, scope: Scope) -> Scope:
        model = self._quiet_calls.get(message.id)
        visibility = model.visibility if model else visibility_of_run(scope.tags, scope.metadata, self._hide)
        if self._hidden_replies and fingerprint(message) in self._hidden_replies:
            visibility = NOTHING
        agent = model.agent if model else scope.wrapped_agent or scope.agent
        return scope.speaker(agent, visibility & visibility_of_stored(message, self._hide))

    def _has_reply(self, messages: list[BaseMessage], node: Scope) -> bool:
        return any(
            isinstance(message, AIMessage) and self._speaker(message, node).visibility.shows_text
            for message in messages
        )

    def _conceal(self, message: AIMessage) -> None:
        self._output.hide(*hiding_keys(message))
        if lacks_id(message):
            self._hidden_replies.add(fingerprint(message))


def _drops_a_prompt(removed: set[str], held: list[BaseMessage]) -> bool:
    """A graph that drops even what it was asked is trimming its context, and not taking a reply back."""
    return any(isinstance(message, HumanMessage) and message.id in removed for message in held)
