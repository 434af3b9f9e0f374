"""The ids that are made from other ids. Stored threads hold them, so their shapes cannot change."""

import hashlib
import json
import re
from collections.abc import Container
from secrets import token_hex

_REPEAT_SUFFIX = re.compile(r"~\d+$")


def reasoning_id(message_id: str) -> str:
    """The reasoning that came with an assistant message."""
    return f"{message_id}:reasoning"


def media_id(message_id: str) -> str:
    """The images, audio and files that came with an assistant message."""
    return f"{message_id}:media"


def reply_ids(message_id: str) -> tuple[str, str, str]:
    """Every message that one model reply can become, in the order shown."""
    return reasoning_id(message_id), message_id, media_id(message_id)


def reply_id(part_id: str) -> str:
    """The assistant message that any of `reply_ids` belongs to."""
    return part_id.removesuffix(":reasoning").removesuffix(":media")


def provider_result_id(message_id: str, call_id: str) -> str:
    """The result of a tool that the provider ran, which is no message of its own in the graph's state."""
    return f"{message_id}:{call_id}:result"


def drawing_id(call_id: str) -> str:
    """The component that a model draws with this tool call."""
    return f"{call_id}:ui"


def instruction_id(message: object) -> str:
    """A system message that came with no id. It comes again with every request, and must count once."""
    return hashlib.blake2b(json.dumps(message, sort_keys=True).encode(), digest_size=8).hexdigest()


def call_key(message_id: str, call_id: str) -> str:
    """Names one tool call of one message, since a provider may use a call's id again in a later reply."""
    return f"{message_id}/{call_id}"


def unused_id(wanted: str, taken: Container[str]) -> str:
    """Some providers number their calls from zero in each reply, but clients merge by id."""
    candidate, count = wanted, 1
    while candidate in taken:
        count += 1
        candidate = f"{wanted}~{count}"
    return candidate


def model_call_id(wire_id: str) -> str:
    """The id that the model gave a call, without the suffix that `unused_id` added."""
    return _REPEAT_SUFFIX.sub("", wire_id) if "~" in wire_id else wire_id


# For the AI SDK. A run's id names the UI message that it writes to, so that any worker can resume it.


def ui_run_id(continued_message_id: str | None) -> str:
    return f"{continued_message_id}~{token_hex(4)}" if continued_message_id else token_hex(12)


def ui_message_id(run_id: str) -> str:
    return run_id.rpartition("~")[0] or run_id


def ui_reply_id(first_message_id: str) -> str:
    """The UI message for a stored turn's reply, if no run id can name it."""
    return f"{first_message_id}:reply"


def ui_step_id(message_id: str, step: int, role: str) -> str:
    """The AG-UI message for one step's parts of a UI message that the app wrote itself."""
    return f"{message_id}:{step}:{role}"


def ui_result_id(call_id: str) -> str:
    """The AG-UI message for a tool part's output, which has no id of its own in the SDK."""
    return f"{call_id}:result"


def ui_source_id(message_id: str, number: int) -> str:
    return f"{message_id}:source:{number}"
