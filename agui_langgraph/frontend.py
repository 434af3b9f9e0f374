"""What the front end sent with the current run, for any node or tool to read."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from agui_langgraph.jsonable import Json
from agui_langgraph.threads.actions import Action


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


def tools() -> list[Json]:
    """The front end's tools, as `{name, description, parameters}`: ready for `bind_tools`."""
    run = served_run.get()
    return run.tools if run else []


def context() -> list[Json]:
    """The front end's context, as `{description, value}`. It is the browser's word."""
    run = served_run.get()
    return run.context if run else []
