"""Message content: LangChain's blocks and AG-UI's parts."""

from typing import Any

from langchain_core.messages import BaseMessage

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, encode, jsonable, present

_PART_TYPES = {
    "image": "image",
    "audio": "audio",
    "video": "video",
    "file": "document",
    "text-plain": "document",
}
_SOURCE_FIELDS = {"data": "base64", "url": "url", "file": "file_id"}


def to_blocks(content: str | list[Json]) -> str | list[str | Json]:
    """AG-UI content as LangChain content. URLs are passed on, never fetched."""
    return content if isinstance(content, str) else [_block(part) for part in content]


def to_parts(message: BaseMessage) -> str | list[Json]:
    """A user's or a tool's content as AG-UI content."""
    if isinstance(message.content, str):
        return message.content
    blocks: list[Any] = message.content_blocks
    parts = [part for block in blocks if (part := _part(block))]
    # A tool may return any list, and LangChain keeps it as it is if it looks like blocks.
    return parts if len(parts) == len(blocks) else encode(jsonable(message.content)).decode()


def media_of(message: BaseMessage) -> list[Json]:
    if isinstance(message.content, str):
        return []
    blocks: list[Any] = message.content_blocks
    return [part for block in blocks if block["type"] != "text" and (part := _part(block))]


def _block(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    source = part["source"]
    # Some model integrations read a local path or file: URL from the server's disk.
    if source["type"] == "url" and not source["value"].lower().startswith(
        ("http:", "https:", "data:", "gs:", "s3:")
    ):
        raise RequestError(
            422, "invalid_request", "A media URL must be http(s), data, gs or s3.", field="messages"
        )
    metadata = part.get("metadata")
    filename = metadata.get("filename") if isinstance(metadata, dict) else None
    return present(
        type="file" if part["type"] == "document" else part["type"],
        mime_type=source.get("mimeType"),
        extras={"filename": filename} if isinstance(filename, str) else None,
        **{_SOURCE_FIELDS[source["type"]]: source["value"]},
    )


def _part(block: Json) -> Json | None:
    if block["type"] == "text":
        return {"type": "text", "text": str(block.get("text", ""))}
    if block["type"] not in _PART_TYPES:
        return None
    for kind, name in _SOURCE_FIELDS.items():
        if value := block.get(name):
            mime_type = block.get("mime_type") or ("application/octet-stream" if kind == "data" else None)
            filename = block.get("extras", {}).get("filename")
            return present(
                type=_PART_TYPES[block["type"]],
                source=present(type=kind, value=jsonable(value), mimeType=mime_type),
                metadata={"filename": str(filename)} if filename else None,
            )
    return None
