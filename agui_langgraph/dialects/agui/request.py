"""A `RunAgentInput`, in today's form or in that of clients before 1.0."""

from typing import Any

from ag_ui.core import RunAgentInput

from agui_langgraph.dialects.base import ReadThread
from agui_langgraph.dialects.fields import media_part


async def read(body: Any, read_thread: ReadThread) -> RunAgentInput:
    if isinstance(body, dict) and not body.get("protocolVersion") and isinstance(body.get("messages"), list):
        for message in body["messages"]:
            if isinstance(message, dict) and isinstance(message.get("content"), list):
                message["content"] = [_upgraded(part) for part in message["content"]]
    return RunAgentInput.model_validate(body)


def _upgraded(part: Any) -> Any:
    """A `binary` part as the typed part that replaced it."""
    if not isinstance(part, dict) or part.get("type") != "binary":
        return part
    source = next((name for name in ("data", "url") if part.get(name)), "id")
    kind = "file" if source == "id" else source
    return media_part(kind, part.get(source), part.get("mimeType"), part.get("filename"))
