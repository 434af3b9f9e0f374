"""A `RunAgentInput`, in today's form or in that of clients before 1.0."""

from typing import Any

from ag_ui.core import RunAgentInput

from agui_langgraph.dialects import copilotkit
from agui_langgraph.dialects.fields import media_part, validated
from agui_langgraph.protocol.errors import logger

_PART_TYPES = ("text", "image", "audio", "video", "document")


def parse(body: Any) -> RunAgentInput:
    """Validate a request's body, without changing `body` itself."""
    if isinstance(body, dict) and isinstance(body.get("messages"), list):
        body = {**body, "messages": [_with_known_parts(message) for message in body["messages"]]}
    request = validated(body)
    copilotkit.read_a2ui_action(request)
    return request


def _with_known_parts(message: Any) -> Any:
    """AG-UI says to go on without a part of an unknown type, since a later version may define it."""
    if not isinstance(message, dict) or not isinstance(message.get("content"), list):
        return message
    parts = [part for part in map(_upgraded, message["content"]) if not _is_unknown(part)]
    if unknown := len(message["content"]) - len(parts):
        logger.warning(
            "A request's message had %d content parts of unknown types. They were left out.", unknown
        )
    return {**message, "content": parts}


def _is_unknown(part: Any) -> bool:
    """A part with no type at all is not unknown but invalid, and is left for validation to refuse."""
    return isinstance(part, dict) and isinstance(part.get("type"), str) and part["type"] not in _PART_TYPES


def _upgraded(part: Any) -> Any:
    """A `binary` part as the typed part that replaced it."""
    if not isinstance(part, dict) or part.get("type") != "binary":
        return part
    source = next((name for name in ("data", "url") if part.get(name)), "id")
    kind = "file" if source == "id" else source
    return media_part(kind, part.get(source), part.get("mimeType"), part.get("filename"))
