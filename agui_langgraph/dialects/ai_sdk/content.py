"""Files and tool outputs, between the AI SDK and AG-UI."""

from typing import Any

from agui_langgraph.dialects.fields import media_part
from agui_langgraph.protocol.jsonable import Json, encode, parsed_arguments


def from_file(url: str, media_type: str, filename: str | None) -> Json:
    head, _, data = url.partition(",")
    is_inline = head.lower().startswith("data:") and head.lower().endswith(";base64")
    return media_part("data" if is_inline else "url", data if is_inline else url, media_type, filename)


def to_file(part: Json) -> Json | None:
    """None for a file that only the provider can fetch."""
    source = part["source"]
    if source["type"] == "file":
        return None
    unknown = "application/octet-stream" if part["type"] == "document" else f"{part['type']}/*"
    media_type = source.get("mimeType", unknown)
    url = source["value"] if source["type"] == "url" else f"data:{media_type};base64,{source['value']}"
    return {"url": url, "mediaType": media_type}


def to_output(content: str | list[Json]) -> Any:
    """LangChain turns what a tool returns into text, but a `useChat` app reads `output.temperature`."""
    return parsed_arguments(content) if isinstance(content, str) and content[:1] in ("{", "[") else content


def from_output(output: Any) -> str | list[Json]:
    if isinstance(output, str) or (isinstance(output, list) and output and all(map(_is_part, output))):
        return output
    return encode(output).decode()


def _is_part(item: Any) -> bool:
    match item:
        case {"type": "text", "text": str(), **others}:
            return not others
        case {"type": "image" | "audio" | "video" | "document", "source": {"type": str(), "value": str()}}:
            return True
    return False
