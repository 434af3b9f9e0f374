"""What one request runs the graph with, and how the input is put together."""

from dataclasses import dataclass, field
from typing import Any

from ag_ui.core import RunAgentInput
from langchain_core.messages import BaseMessage
from langgraph.types import Overwrite

from agui_langgraph.protocol.jsonable import Json, jsonable
from agui_langgraph.threads.interrupts import Answers
from agui_langgraph.threads.thread import Checkpoint, Thread
from agui_langgraph.ui.actions import Action
from agui_langgraph.upstream import copilotkit


@dataclass
class Turn:
    request: RunAgentInput
    thread: Thread
    # The client's messages, and the transcript and state that it should have as the run begins.
    sent: list[Json]
    shown: list[Json]
    state: Json
    # The checkpoint that the run starts from.
    base: Checkpoint
    # False when the request only asks for the thread.
    runs: bool = False
    input: Any = None
    forks: bool = False
    action: Action | None = None
    answers: Answers = field(default_factory=Answers)
    # Messages that the graph is given, whether new or stored.
    given: list[BaseMessage] = field(default_factory=list)

    @property
    def has_input(self) -> bool:
        """False for a resume or a retry."""
        return isinstance(self.input, dict | list)

    def give(self, messages: list[BaseMessage], writes: Json, replayed: Json) -> None:
        """Start from the top with this conversation. `replayed` is the input of a turn that is redone."""
        served, base = self.thread.served, self.base
        self.runs, self.given = True, messages
        if served.takes_list:
            self.input = messages
            return
        for key in replayed.keys() & served.visible:
            if isinstance(value := replayed[key], Overwrite) or not served.has_reducer(key):
                self.state[key] = jsonable(value.value if isinstance(value, Overwrite) else value)
        # New input drops what finished tasks wrote in a step that never completed.
        dropped = set() if self.forks else base.uncommitted_keys()
        values = (
            {key: base.values[key] for key in dropped}
            | self.with_conventions(writes)
            | {"messages": messages}
        )
        self.input = replayed | {
            key: Overwrite(value) if key in base.values and served.has_reducer(key) else value
            for key, value in values.items()
            if served.accepts(key)
        }
        only_appends = all(ours is theirs for ours, theirs in zip(messages, base.messages, strict=False))
        if isinstance(self.input.get("messages"), Overwrite) and only_appends and "messages" not in dropped:
            self.input["messages"] = messages[len(base.messages) :]

    def with_conventions(self, writes: Json) -> Json:
        """All the state that the request sets."""
        self.state |= jsonable(writes)
        return copilotkit.state_for(self.request, self.thread.served.input_keys or frozenset()) | writes
