"""Where translated events go, and what has been shown so far."""

from collections.abc import Callable

from langchain_core.messages import BaseMessage

from agui_langgraph.protocol.errors import Reporter
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.result import Presentation
from agui_langgraph.protocol.transcript import Transcript

_TOO_SHORT_TO_TELL = 8


class Output:
    def __init__(
        self, view: Transcript, earlier: Presentation, reporter: Reporter, send: Callable[[Json], None]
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

    def emit(self, event: Json) -> None:
        self.view.apply(event)
        self._send(event)

    def presentation(self) -> Presentation:
        return Presentation(
            aliases=dict(self.aliases),
            hidden=frozenset(self.hidden),
            reworded=dict(self._reworded),
            unsaved=self.unsaved,
        )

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
