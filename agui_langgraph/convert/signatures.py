"""A provider's signed reasoning, carried by the client for when the server keeps no thread."""

from typing import Any

from langchain_core.messages import AIMessage
from pydantic_core import from_json

from agui_langgraph.protocol.jsonable import encode, jsonable, present

_VERSION = 1
_REASONING = ("thinking", "redacted_thinking", "reasoning")
_SIGNED = {"signature", "encrypted_content", "data", "extras", "value"}
_ORIGIN = ("model_provider", "output_version")


def seal(message: AIMessage) -> str | None:
    """The value for AG-UI's `encryptedValue`, if any of the reasoning is signed."""
    blocks = [] if isinstance(message.content, str) else list(filter(_is_reasoning, message.content))
    # Where OpenAI's older output version keeps it.
    aside = message.additional_kwargs.get("reasoning")
    aside = aside if _is_reasoning(aside) else None
    if all(_SIGNED.isdisjoint(block) for block in [*blocks, aside or {}]):
        return None
    origin = {key: message.response_metadata.get(key) for key in _ORIGIN}
    return encode(jsonable(present(version=_VERSION, blocks=blocks, aside=aside, **origin))).decode()


def unseal(sealed: str | None, message: AIMessage) -> AIMessage:
    """Put the reasoning back. It comes from the browser, so no other kind of block gets through."""
    try:
        value = from_json(sealed or "")
        blocks = [block for block in value["blocks"] if _is_reasoning(block)]
    except (ValueError, TypeError, KeyError):  # none, or another server's
        return message
    if blocks or "aside" in value:
        message.content = [*blocks, *([{"type": "text", "text": message.content}] if message.content else [])]
    if _is_reasoning(value.get("aside")):
        message.additional_kwargs["reasoning"] = value["aside"]
    message.response_metadata |= {key: str(value[key]) for key in _ORIGIN if key in value}
    return message


def _is_reasoning(block: Any) -> bool:
    if isinstance(block, dict) and block.get("type") == "non_standard":
        block = block.get("value")
    return isinstance(block, dict) and block.get("type") in _REASONING
