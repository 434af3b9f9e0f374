"""Where translated events go, and what has been shown so far."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import BaseMessage

from agui_langgraph.protocol.errors import Reporter
from agui_langgraph.protocol.events import Event
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.protocol.result import Presentation
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.translate.scopes import Scope

_TOO_SHORT_TO_TELL = 8


class Output:
    def __init__(
        self, view: Transcript, earlier: Presentation, reporter: Reporter, send: Callable[[Any], None]
    ) -> None:
        # The transcript and state as the client has them.
        self.view = view
        self.reporter = reporter
        self.aliases = dict(earlier.aliases)
        self.hidden = set(earlier.hidden)
        # Ids of the graph's messages that need no more attention.
        self.handled = {message["id"] for message in view.messages()} | self.aliases.keys()
        # Shown messages that the graph has held in its state. If they are gone at the end, it deleted them.
        self.once_stored: set[str] = set()
        # The exceptions of failed model calls.
        self.model_errors: list[Exception] = []
        self.unsaved = earlier.unsaved
        self._reworded = dict(earlier.reworded)
        self._send = send

    def emit(self, event: Event | Json, scope: Scope | None = None, **metadata: Any) -> None:
        """Send an event. One that begins something is given its `scope`; the rest follow their beginning."""
        fields: Any = event
        if scope:
            fields.update(scope.tag(), metadata=present(**{"agentId": scope.agent, **metadata}))
        elif self.view.open.subagents and (subagent := self.view.subagent_of(fields)):
            fields["subagentRunId"] = subagent
        self.view.apply(fields)
        self._send(fields)

    def presentation(self) -> Presentation:
        return Presentation(
            aliases=dict(self.aliases),
            hidden=frozenset(self.hidden),
            reworded=dict(self._reworded),
            unsaved=self.unsaved,
        )

    def hide(self, key: str) -> None:
        """Keep a stored message, or a call by its `call_key`, out of the thread's history."""
        self.hidden.add(key)

    def alias(self, stored_id: str | None, shown_id: str) -> None:
        if stored_id:
            self.handled.add(stored_id)
            if stored_id != shown_id:
                self.aliases[stored_id] = shown_id

    def reworded(self, message: BaseMessage) -> str | None:
        """What to show for a message that quotes a model's exception, as retry middleware's do."""
        quoted = [
            error
            for error in self.model_errors
            if len(str(error)) > _TOO_SHORT_TO_TELL and str(error) in message.text
        ]
        if not quoted:
            return None
        text = self._reworded[str(message.id)] = self.reporter.describe(quoted[-1])
        return text
