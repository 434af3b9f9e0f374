"""What a provider needs back of its own reasoning, carried by the client for when the server keeps no thread.

The value is JSON, at version 2. Version 1 had only `blocks`, `aside` and the origin, and reads the same way.
"""

import base64
from typing import Any

from langchain_core.messages import AIMessage
from pydantic_core import from_json

from agui_langgraph.protocol.jsonable import Json, encode, jsonable, present
from agui_langgraph.upstream.blocks import REASONING_KWARGS, is_plain_text

_VERSION = 2
_REASONING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_SIGNED = {"signature", "encrypted_content", "data", "extras", "value", "reasoning_content"}
_ORIGIN = ("model_provider", "output_version")


def seal(message: AIMessage) -> str | None:
    """The value for AG-UI's `encryptedValue`, if the provider wants anything back."""
    if is_plain_text(message):
        return None
    content = [block for block in message.content if isinstance(block, dict)]
    blocks = list(filter(_is_reasoning, content))
    # Where OpenAI's older output version keeps it.
    aside = message.additional_kwargs.get("reasoning")
    aside = aside if _is_reasoning(aside) else None
    kwargs = _known_kwargs(message.additional_kwargs)
    signature = next(filter(None, map(_text_signature, content)), None)
    if not (kwargs or signature) and all(_SIGNED.isdisjoint(block) for block in [*blocks, aside or {}]):
        return None
    origin = {key: message.response_metadata.get(key) for key in _ORIGIN}
    fields = present(blocks=blocks, aside=aside, kwargs=kwargs or None, textSignature=signature, **origin)
    return encode(jsonable({"version": _VERSION, **fields})).decode()


def unseal(sealed: str | None, message: AIMessage) -> AIMessage:
    """Put the reasoning back. It comes from the browser, so no other kind of block gets through."""
    try:
        value = from_json(sealed or "")
        blocks = [_with_bytes(block) for block in value["blocks"] if _is_reasoning(block)]
        kwargs = _known_kwargs(dict(value.get("kwargs", {})))
    except (ValueError, TypeError, KeyError):  # none, or another server's
        return message
    signature = value.get("textSignature")
    if blocks or "aside" in value or signature:
        extras = {"extras": {"signature": signature}} if isinstance(signature, str) else {}
        text = [{"type": "text", "text": message.text, **extras}] if message.content or extras else []
        message.content = [*blocks, *text]
    if _is_reasoning(value.get("aside")):
        kwargs["reasoning"] = value["aside"]
    message.additional_kwargs |= kwargs
    message.response_metadata |= {key: str(value[key]) for key in _ORIGIN if key in value}
    if isinstance(message.content, str):
        # A class that sees "v1" reads the content as a list of blocks.
        message.response_metadata.pop("output_version", None)
    return message


def _known_kwargs(kwargs: Json) -> Json:
    known: Json = {}
    for key, kind in REASONING_KWARGS.items():
        if isinstance(value := kwargs.get(key), kind):
            known[key] = _reasoning_among(value) if isinstance(value, list) else value
    return {key: value for key, value in known.items() if value}


def _reasoning_among(items: list[Any]) -> list[Any]:
    """Blocks of reasoning, and the names of keys that hold it, which streaming repeats for each token."""
    blocks = [
        item for item in items if isinstance(item, dict) and str(item.get("type")).startswith(_REASONING)
    ]
    return blocks + [key for key in REASONING_KWARGS if key in items]


def _is_reasoning(block: Any) -> bool:
    if isinstance(block, dict) and block.get("type") == "non_standard":
        block = block.get("value")
    return isinstance(block, dict) and block.get("type") in _REASONING


def _text_signature(block: Json) -> str | None:
    """Gemini signs the text that follows its thoughts."""
    match block:
        case {"type": "text", "extras": {"signature": str(signature)}}:
            return signature
    return None


def _with_bytes(block: Json) -> Json:
    """Bedrock's withheld reasoning is bytes, which JSON carried as base64."""
    for holder in (block.get("reasoning_content"), block.get("extras")):
        if isinstance(holder, dict) and isinstance(holder.get("redacted_content"), str):
            holder["redacted_content"] = base64.b64decode(holder["redacted_content"])
    return block
