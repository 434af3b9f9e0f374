"""Flat events, for a front end that is one `switch`."""

from typing import Any

from ag_ui.core import RunAgentInput

from agui_langgraph.dialects.append_only import without_bookmark
from agui_langgraph.dialects.base import Dialect, Exchange, Subscription
from agui_langgraph.dialects.simple.request import read_request
from agui_langgraph.dialects.simple.writer import SimpleWriter
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.settings import Settings


class Simple(Dialect):
    name = "simple"
    path = "/simple"
    numbered = True
    events_hold_seq = True

    async def read(self, body: Any, exchange: Exchange) -> RunAgentInput:
        return await read_request(body, exchange)

    def writer(self, subscription: Subscription) -> SimpleWriter:
        return SimpleWriter(subscription)

    def history(self, thread: Json, settings: Settings, *, is_last_page: bool) -> Json:
        return {**thread, "state": without_bookmark(thread["state"])}
