"""A graph's stored threads, by caller and thread id."""

from typing import Any

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads.reading import read_history
from agui_langgraph.threads.thread import Thread


class GraphHistory:
    def __init__(self, served: ServedGraph) -> None:
        self._served = served

    async def read(self, caller: Caller, thread_id: str, **page: Any) -> Json:
        return await read_history(Thread(self._served, caller, thread_id), **page)

    def forget(self, caller: Caller, thread_id: str) -> None:
        Thread(self._served, caller, thread_id).forget()
