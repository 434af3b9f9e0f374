"""The run that a node or tool is part of."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.ui.actions import Action


@dataclass(frozen=True)
class ServedRun:
    tools: list[Json]
    context: list[Json]
    action: Action | None
    # Sends a custom event, in order with the run's other events. Works from sync and async code.
    post: Callable[[str, Any], None]
    # Numbers for components' default ids.
    counters: defaultdict[str, Iterator[int]] = field(default_factory=lambda: defaultdict(count))


served_run: ContextVar[ServedRun | None] = ContextVar("agui_langgraph_run", default=None)
