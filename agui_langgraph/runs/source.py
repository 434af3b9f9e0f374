"""What a runner is given: where its runs come from, and who is told of them."""

from typing import Protocol

from ag_ui.core import RunAgentInput

from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.events import Terminal
from agui_langgraph.runs.base import BaseRun
from agui_langgraph.runs.run import prepare_run
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.settings import Settings


class RunSource(Protocol):
    """A graph, or a recording of one."""

    name: str
    settings: Settings

    async def prepare(self, request: RunAgentInput, caller: Caller, log: RunLog) -> BaseRun:
        """The run for a request that has its thread. Raises `RequestError`."""


class GraphSource:
    def __init__(self, served: ServedGraph) -> None:
        self.name, self.settings, self.served = served.name, served.settings, served

    async def prepare(self, request: RunAgentInput, caller: Caller, log: RunLog) -> BaseRun:
        return await prepare_run(self.served, request, caller, log)


class ThreadHooks:
    """Lets the list of threads keep in step with the runs. These defaults do nothing."""

    async def after_run(self, request: RunAgentInput, caller: Caller, terminal: Terminal | None) -> None:
        """The run still has its thread. `terminal` is None if the request was refused."""

    async def before_follow(self, caller: Caller, thread_id: str) -> None:
        """May refuse with a `RequestError`."""
