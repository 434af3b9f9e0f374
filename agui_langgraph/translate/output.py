"""Where translated events go, and how what has been shown relates to what the graph stores."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from langchain_core.messages import BaseMessage

from agui_langgraph.protocol.errors import Reporter
from agui_langgraph.protocol.events import Event
from agui_langgraph.protocol.ids import call_key, model_call_id
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.protocol.result import Presentation
from agui_langgraph.protocol.snapshots import removal
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.translate.scopes import Scope

# An exception's text this short could be in any message by chance.
_TOO_SHORT_TO_TELL = 8


class Output:
    def __init__(
        self,
        view: Transcript,
        earlier: Presentation,
        known_ids: Iterable[str],
        reporter: Reporter,
        send: Callable[[Any], None],
    ) -> None:
        # The transcript and state as the client has them.
        self.view = view
        self.reporter = reporter
        self._send = send
        self._aliases = dict(earlier.aliases)
        self._hidden = set(earlier.hidden)
        self._reworded = dict(earlier.reworded)
        # The graph's messages that need no further look, whether or not they were shown.
        self._passed_over = set(known_ids)
        self.model_errors: list[Exception] = []

    def emit(self, event: Event, scope: Scope | None = None, **metadata: Any) -> None:
        """Send an event, naming the nested agent that it belongs to.

        An event that begins something is given the `scope` that it comes from, and any more metadata. One
        that goes on with a message or a call belongs to the same agent as that does.
        """
        fields: Any = event
        if scope:
            fields["metadata"] = {"agentId": scope.agent, **fields.get("metadata", {}), **present(**metadata)}
        if self.view.open.subagents and "subagentRunId" not in fields:
            subagent = self.subagent_around(scope) if scope else self.view.subagent_of(fields)
            if subagent:
                fields["subagentRunId"] = subagent
        self.view.apply(fields)
        self._send(fields)

    def remove(self, message: Json) -> None:
        """AG-UI cannot delete a message, but an activity can take its place."""
        self.emit(removal(message))

    def annotate(self, message: Json, metadata: Json) -> None:
        """Add to a finished assistant message's metadata. Opening it again is AG-UI's only way to."""
        key, agent = message["id"], agent_of(message)
        metadata = {"agentId": agent, **metadata}
        self.emit(
            {
                "type": "TEXT_MESSAGE_START",
                "messageId": key,
                "role": "assistant",
                "name": agent,
                "metadata": metadata,
            }
        )
        self.emit({"type": "TEXT_MESSAGE_END", "messageId": key, "metadata": metadata})

    def subagent_around(self, scope: Scope) -> str | None:
        """The innermost one that the client knows to be running. It is never told of a `nostream` one."""
        return next((outer.id for outer in scope.lineage() if outer.id in self.view.open.subagents), None)

    def presentation(self, retracted: Mapping[str, list[str]]) -> Presentation:
        """`retracted` has the calls of each reply that was taken back, by the id it was shown under."""
        # Worked out only now, since a retry can store another message under the same id.
        hidden = set(self._hidden)
        for stored_id in (*retracted, *self._aliases) if retracted else ():
            if (calls := retracted.get(self.shown_id(stored_id))) is not None:
                hidden |= {stored_id, *(call_key(stored_id, model_call_id(call)) for call in calls)}
        return Presentation(
            aliases=dict(self._aliases), hidden=frozenset(hidden), reworded=dict(self._reworded)
        )

    def is_known(self, stored_id: str | None) -> bool:
        """Whether a message of the graph's has been shown, hidden or passed over."""
        key = str(stored_id)
        return key in self._passed_over or key in self._aliases or key in self._hidden or self.view.has(key)

    def pass_over(self, stored_id: str | None) -> None:
        self._passed_over.add(str(stored_id))

    def forget(self, stored_id: str) -> None:
        """Another message has taken this id."""
        self._aliases.pop(stored_id, None)
        self._reworded.pop(stored_id, None)
        self._hidden.discard(stored_id)
        self._passed_over.discard(stored_id)

    def alias(self, stored_id: str | None, shown_id: str) -> None:
        if stored_id:
            self.pass_over(stored_id)
            if stored_id != shown_id:
                self._aliases[stored_id] = shown_id

    def shown_id(self, stored_id: str | None) -> str:
        return self._aliases.get(str(stored_id), str(stored_id))

    def hide(self, *keys: str) -> None:
        """Keep stored messages, or calls by their `call_key`, out of the thread's history."""
        self._hidden.update(keys)

    def reword(self, stored_id: str | None, text: str) -> None:
        """Have the thread's history show this text for a stored message."""
        self._reworded[str(stored_id)] = text

    def is_reworded(self, stored_id: str | None) -> bool:
        return stored_id in self._reworded

    def without_exception(self, message: BaseMessage) -> str | None:
        """What to show for a message that quotes a model's exception, as retry middleware's do."""
        for error in reversed(self.model_errors):
            if len(str(error)) > _TOO_SHORT_TO_TELL and str(error) in message.text:
                self.reword(message.id, text := self.reporter.describe(error))
                return text
        return None


def agent_of(message: Json) -> str:
    return str(message.get("metadata", {}).get("agentId", "unknown"))
