"""Keeps an event small enough for clients, by leaving out media and the ends of tool results."""

from agui_langgraph.protocol.jsonable import Json, encode
from agui_langgraph.protocol.transcript import MEDIA

# `@ag-ui/client` fails on a frame of 10 MiB, so this leaves a margin.
FRAME_BYTES = 8_000_000
RESULT_TEXT_KEPT = 500


def within_frame_limit(messages: list[Json]) -> list[Json]:
    """Empty the oldest inline media and cut the oldest tool results until the rest fits one frame."""
    room = FRAME_BYTES - sum(len(m["content"]) for m in messages if m["role"] != "tool" and "content" in m)

    def fitted(value: str, kept: int) -> str:
        nonlocal room
        if (size := len(encode(value))) > room and len(value) > kept:
            value = value[:kept] + ("\n[The rest is too large to send.]" if kept else "")
            size = len(value)
        room -= size
        return value

    def fitted_part(part: Json, role: str) -> Json:
        if "source" in part:
            return {**part, "source": {**part["source"], "value": fitted(part["source"]["value"], 0)}}
        return {**part, "text": fitted(part["text"], RESULT_TEXT_KEPT)} if role == "tool" else part

    def fitted_message(message: Json) -> Json:
        role, content = message["role"], message.get("content")
        if isinstance(content, list):
            return {**message, "content": [fitted_part(part, role) for part in content]}
        if message.get("activityType") == MEDIA:
            return {
                **message,
                "content": {"parts": [fitted_part(part, role) for part in message["content"]["parts"]]},
            }
        return (
            {**message, "content": fitted(message["content"], RESULT_TEXT_KEPT)}
            if role == "tool"
            else message
        )

    return [fitted_message(message) for message in reversed(messages)][::-1]


def lacks_media(content: str | list[Json]) -> bool:
    """Whether `within_frame_limit` emptied any of it."""
    return isinstance(content, list) and any(
        "source" in part and not part["source"]["value"] for part in content
    )
