"""The ids that only this dialect makes.

A run's id names the UI message that it writes to, so that any worker can resume that message.
"""

from secrets import token_hex


def new_run_id(continued_message_id: str | None) -> str:
    return f"{continued_message_id}~{token_hex(4)}" if continued_message_id else token_hex(12)


def message_id(run_id: str) -> str:
    return run_id.rpartition("~")[0] or run_id


def continues_message(run_id: str) -> bool:
    return "~" in run_id


def reply_to(first_message_id: str) -> str:
    """The UI message for a stored turn's reply, if no run id can name it."""
    return f"{first_message_id}:reply"


def result_id(call_id: str) -> str:
    """The AG-UI message for a tool part's output, which has no id of its own in the SDK."""
    return f"{call_id}:result"
