"""A plan: what one request runs the graph with, and what the client should have as the run begins."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ag_ui.core import RunAgentInput
from langchain_core.messages import BaseMessage

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.result import Presentation
from agui_langgraph.threads.checkpoint import Checkpoint
from agui_langgraph.threads.interrupts import CheckedAnswers
from agui_langgraph.threads.request import Sent
from agui_langgraph.threads.thread import Thread
from agui_langgraph.threads.turn import Turn
from agui_langgraph.ui.actions import Action


@dataclass(frozen=True, kw_only=True)
class GraphCall:
    """What the graph is called with."""

    # None or a `Command` to go on with an unfinished step.
    input: Any
    # The messages that the graph holds as it starts, whether stored or new.
    given: list[BaseMessage]
    action: Action | None = None
    answers: CheckedAnswers = field(default_factory=CheckedAnswers)

    @property
    def has_input(self) -> bool:
        return isinstance(self.input, dict | list)


@dataclass(frozen=True, kw_only=True)
class Plan:
    request: RunAgentInput
    sent: Sent
    thread: Thread
    # The current turn as the run opens it, and as it was before, if it is not new.
    turn: Turn
    previous: Turn | None
    # The branch's messages before that turn, and with it.
    earlier: list[Json]
    shown: list[Json]
    presentation: Presentation
    # The visible state as the run begins, and the checkpoint that it begins from.
    state: Json
    base: Checkpoint
    # None if the graph does not run.
    call: GraphCall | None
    # The state that the client has, if its bookmark is the latest.
    held_state: Mapping[str, Any] | None
    # Whether the plan changes the transcript in a way that the client cannot know of.
    is_redrawn: bool
    # The branch that the request was made on.
    branch_before: list[Turn]
    # Activities that the plan added to the turn, and that a client in step only needs to be told of.
    notices: list[Json]
