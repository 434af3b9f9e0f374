"""Where runs and stored threads come from: a graph, or a recording of one."""

from typing import Any

from ag_ui.core import RunAgentInput

from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.events import Terminal
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.runs.base import BaseRun
from agui_langgraph.runs.run import prepare_run
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.settings import Settings
from agui_langgraph.threads.reading import read_history
from agui_langgraph.threads.thread import Thread


class RunSource:
    name: str
    settings: Settings

    async def prepare(self, request: RunAgentInput, caller: Caller, log: RunLog) -> BaseRun:
        """The run for a request that has its thread. Raises `RequestError`."""
        raise NotImplementedError

    async def read(self, caller: Caller, thread_id: str, **page: Any) -> Json:
        """What `threads.reading.read_history` gives, which also takes the keywords in `page`."""
        raise NotImplementedError

    def forget(self, caller: Caller, thread_id: str) -> None:
        """Drop what this worker holds of a deleted thread."""
        raise NotImplementedError

    async def after_run(self, request: RunAgentInput, caller: Caller, terminal: Terminal | None) -> None:
        """The run still has its thread. `terminal` is None if the request was refused."""

    async def before_follow(self, caller: Caller, thread_id: str) -> None:
        """May refuse with a `RequestError`."""


class GraphSource(RunSource):
    def __init__(self, served: ServedGraph) -> None:
        self.name, self.settings, self.served = served.name, served.settings, served

    async def prepare(self, request: RunAgentInput, caller: Caller, log: RunLog) -> BaseRun:
        return await prepare_run(self.served, request, caller, log)

    async def read(self, caller: Caller, thread_id: str, **page: Any) -> Json:
        return await read_history(Thread(self.served, caller, thread_id), **page)

    def forget(self, caller: Caller, thread_id: str) -> None:
        Thread(self.served, caller, thread_id).forget()
