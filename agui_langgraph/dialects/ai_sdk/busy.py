"""What `useChat` is told when it sends a message during a run.

An HTTP error would only set the chat's `error`, which the next chunk of the running answer clears. A part of
a message stays on screen.
"""

from agui_langgraph.protocol.ids import ui_message_id
from agui_langgraph.protocol.jsonable import Json, encode

_NOTICE = "The previous answer was still being written, so this message has not been answered. Try again."


def busy_notice(run_id: str) -> bytes:
    """A whole response. The `code` keeps its text from the model when the chat sends it back."""
    origin = {"agui": {"messageId": run_id, "code": "thread_busy"}}
    chunks: list[Json] = [
        {"type": "start", "messageId": ui_message_id(run_id)},
        {"type": "text-start", "id": run_id, "providerMetadata": origin},
        {"type": "text-delta", "id": run_id, "delta": _NOTICE},
        {"type": "text-end", "id": run_id},
        {"type": "error", "errorText": _NOTICE},
    ]
    return b"".join(b"data: %b\n\n" % data for data in (*map(encode, chunks), b"[DONE]"))
