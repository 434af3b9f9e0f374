"""The content of an AG-UI message: a string, or a list of parts."""

from agui_langgraph.protocol.jsonable import Json


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content or ""
