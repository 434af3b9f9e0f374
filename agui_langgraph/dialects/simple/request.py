"""A `RunAgentInput` in which only `messages` is needed, and no id."""

from itertools import dropwhile, takewhile
from typing import Any
from uuid import uuid4

from ag_ui.core import RunAgentInput

from agui_langgraph.dialects.base import ReadThread
from agui_langgraph.dialects.fields import run_input, with_defaults
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads.history import INSTRUCTION_ROLES
from agui_langgraph.threads.state import digest

# User messages in a row that got no reply. The search for them is quadratic.
_MOST_REPEATED = 100


async def read(body: Any, read_thread: ReadThread) -> RunAgentInput:
    if not isinstance(body, dict):
        raise RequestError(422, "invalid_request", "body: must be an object with messages.", field="body")
    forwarded = body.get("forwardedProps")
    answers = bool(body.get("resume")) or (isinstance(forwarded, dict) and "action" in forwarded)
    sent: Any = body.get("messages", [] if answers else None)
    named = sent
    # A request that names its run may be repeated, and must then read the same.
    salt = digest(body) if body.get("runId") else uuid4().hex
    if isinstance(sent, list):
        named = [with_defaults(m, id=_made_id(m, f"{salt}-{n}")) for n, m in enumerate(sent)]
    request = run_input(body, body.get("threadId") or str(uuid4()), body.get("runId") or salt, named)

    turn = _last_turn(sent)
    is_new_turn = bool(turn) and turn[-1] == len(sent) - 1 and not answers
    # Made ids match nothing, so the thread would take the whole last turn as new. Often it is not.
    doubtful = turn[:-1] if is_new_turn else turn
    if body.get("threadId") and any(not sent[index].get("id") for index in doubtful):
        thread = await read_thread(request.thread_id)
        if count := _repeated([sent[index] for index in doubtful], thread["messages"]):
            del request.messages[: doubtful[count - 1] + 1]
    return request


def _made_id(message: Any, fresh: str) -> str:
    """Instructions come with every request and count once. A user may well say the same thing twice."""
    is_instruction = isinstance(message, dict) and message.get("role") in INSTRUCTION_ROLES
    return digest(message) if is_instruction else fresh


def _last_turn(sent: list[Json]) -> list[int]:
    """The positions of the last unbroken run of user messages."""
    backwards = (n for n in reversed(range(len(sent))) if sent[n]["role"] not in INSTRUCTION_ROLES)
    from_last_user = dropwhile(lambda n: sent[n]["role"] != "user", backwards)
    return list(takewhile(lambda n: sent[n]["role"] == "user", from_last_user))[::-1]


def _repeated(users: list[Json], transcript: list[Json]) -> int:
    """How many of these user messages, from the first, are the thread's latest."""
    texts = [text_of(message["content"]) for message in users]
    known = [text_of(message["content"]) for message in transcript if message["role"] == "user"]
    most = min(len(texts), len(known), _MOST_REPEATED)
    return next((n for n in range(most, 0, -1) if texts[:n] == known[-n:]), 0)
