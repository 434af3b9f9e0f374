"""LangChain's content blocks as AG-UI's content parts. `uploads.py` goes the other way."""

from typing import Any

from langchain_core.messages import BaseMessage

from agui_langgraph.convert.mark import mark_of
from agui_langgraph.protocol.jsonable import Json, encode, jsonable, present

_PART_TYPES = {
    "image": "image",
    "audio": "audio",
    "video": "video",
    "file": "document",
    "text-plain": "document",
}
# For each type of AG-UI source, the key of a block that holds its value.
SOURCE_KEYS = {"data": "base64", "url": "url", "file": "file_id"}


def to_parts(message: BaseMessage) -> str | list[Json]:
    """A user's or a tool's content. A file that the model got as text is a file again."""
    if isinstance(message.content, str):
        return message.content
    blocks: list[Any] = message.content_blocks
    originals = {file["position"]: file["part"] for file in mark_of(message).get("files", ())}
    parts = [
        originals.get(position) or {"type": "text", "text": str(block.get("text", ""))}
        if block["type"] == "text"
        else media_part(block)
        for position, block in enumerate(blocks)
    ]
    known = [part for part in parts if part]
    # A tool may return any list, and LangChain keeps it as it is if it looks like blocks.
    return known if len(known) == len(parts) else encode(jsonable(message.content)).decode()


def media_part(block: Json) -> Json | None:
    """The part for a standard block that holds an image, a sound, a video or a file."""
    if block["type"] not in _PART_TYPES:
        return None
    for kind, key in SOURCE_KEYS.items():
        if value := block.get(key):
            mime_type = block.get("mime_type") or ("application/octet-stream" if kind == "data" else None)
            filename = (block.get("extras") or {}).get("filename")
            return present(
                type=_PART_TYPES[block["type"]],
                source=present(type=kind, value=jsonable(value), mimeType=mime_type),
                metadata={"filename": str(filename)} if filename else None,
            )
    return None
