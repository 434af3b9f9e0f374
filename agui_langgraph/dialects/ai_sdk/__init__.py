"""The UI message stream of the Vercel AI SDK's `useChat`, majors 6 and 7.

`useChat` keeps all that follows a user message as one assistant message, made of parts. `writer.py` streams a
run as the chunks of that message, `history.py` builds the same message from a stored thread, and `request.py`
reads the messages that come back.

Live or stored, events go through `drawing.draw`. That calls `text.py`, `tools.py` or `data.py`, which write
chunks to a `message.Message`.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from ag_ui.core import RunAgentInput
from starlette.responses import Response

from agui_langgraph.dialects.ai_sdk.busy import busy_notice
from agui_langgraph.dialects.ai_sdk.history import ui_history
from agui_langgraph.dialects.ai_sdk.request import read_request
from agui_langgraph.dialects.ai_sdk.writer import AiSdkWriter
from agui_langgraph.dialects.base import Dialect, Exchange, Handler, Subscription
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.settings import Settings


class AiSdk(Dialect):
    name = "ai-sdk"
    path = "/ai-sdk"
    headers: ClassVar[Mapping[str, str]] = {"x-vercel-ai-ui-message-stream": "v1"}

    def routes(self) -> Mapping[str, Handler]:
        return {**super().routes(), f"GET {self.path}/{{thread_id:path}}/stream": self.resume}

    async def run(self, exchange: Exchange) -> Response:
        request, is_use_chat = await exchange.read(), "trigger" in await exchange.json()
        try:
            return await exchange.stream(request)
        except RequestError as error:
            if error.code != "thread_busy" or not is_use_chat:
                raise
            return Response(busy_notice(request.run_id), headers=self.headers, media_type="text/event-stream")

    async def resume(self, exchange: Exchange) -> Response:
        request = exchange.request
        return await exchange.rejoin(request.path_params["thread_id"], request.query_params.get("runId"))

    async def read(self, body: Any, exchange: Exchange) -> RunAgentInput:
        return await read_request(body, exchange)

    def writer(self, subscription: Subscription) -> AiSdkWriter:
        return AiSdkWriter(subscription)

    def history(self, thread: Json, settings: Settings, *, is_last_page: bool) -> Json:
        return ui_history(thread, is_last_page=is_last_page)
