"""MCP progress notifications as tool progress. Needs `fastmcp`, as `langchain.mcp` does."""

import math
from contextvars import copy_context
from typing import Any, cast

from fastmcp import Client
from mcp import ClientSession
from mcp.shared.dispatcher import ProgressFnT

from agui_langgraph import ui


class ProgressClient(Client[Any]):
    """A `fastmcp.Client` that shows each call's progress on its tool's card. Give it to `MCPAdapter`."""

    # A `progress_handler` would not do: the adapter calls the session directly, and asks for no progress.
    @property
    def session(self) -> ClientSession:
        return cast(ClientSession, _ReportingSession(super().session))


class _ReportingSession:
    def __init__(self, session: ClientSession) -> None:
        self._session = session

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    async def call_tool(self, *args: Any, progress_callback: ProgressFnT | None = None, **kwargs: Any) -> Any:
        # Notifications arrive in the connection's task, which all runs share.
        caller = copy_context()

        async def report(progress: float, total: float | None, message: str | None) -> None:
            if math.isfinite(progress) and math.isfinite(total or 0):
                caller.run(ui.progress, message or "Working", done=progress, total=total)
            if progress_callback:
                await progress_callback(progress, total, message)

        kwargs["progress_callback"] = report
        return await self._session.call_tool(*args, **kwargs)
