"""AG-UI itself: the log as it is."""

from typing import Any

from ag_ui.core import RunAgentInput

from agui_langgraph.dialects import copilotkit
from agui_langgraph.dialects.agui.request import parse
from agui_langgraph.dialects.agui.writer import AgUiWriter
from agui_langgraph.dialects.base import Dialect, Exchange, Subscription
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.settings import Settings


class AgUi(Dialect):
    name = "agui"
    path = "/"
    replays = False
    numbered = True

    async def read(self, body: Any, exchange: Exchange) -> RunAgentInput:
        return parse(body)

    def writer(self, subscription: Subscription) -> AgUiWriter:
        return AgUiWriter(subscription)

    def history(self, thread: Json, settings: Settings, *, is_last_page: bool) -> Json:
        if not settings.legacy_interrupts:
            return thread
        return {**thread, "legacyInterrupts": copilotkit.interrupt_events(thread["interrupts"])}
