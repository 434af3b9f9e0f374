"""The run that a node or tool is part of."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from ag_ui.core import RunAgentInput

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.ui.actions import Action
from agui_langgraph.upstream import copilotkit


@dataclass(frozen=True)
class ServedRun:
    tools: list[Json]
    context: list[Json]
    action: Action | None
    # Sends a custom event, in order with the run's other events. Works from sync and async code.
    post: Callable[[str, Any], None]
    # The front-end tool that the page asks the model to call.
    tool_choice: str | None = None
    # Numbers for components' default ids.
    counters: defaultdict[str, Iterator[int]] = field(default_factory=lambda: defaultdict(count))

    @classmethod
    def of(
        cls, request: RunAgentInput, action: Action | None, post: Callable[[str, Any], None]
    ) -> "ServedRun":
        sent = copilotkit.properties(request)
        return cls(sent["actions"], sent["context"], action, post, copilotkit.tool_choice(request))


served_run: ContextVar[ServedRun | None] = ContextVar("agui_langgraph_run", default=None)
