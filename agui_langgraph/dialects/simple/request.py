"""A `RunAgentInput` in which only `messages` is needed, and no id."""

import hashlib
import json
from itertools import dropwhile, takewhile
from typing import Any
from uuid import uuid4

from ag_ui.core import RunAgentInput

from agui_langgraph.dialects.base import Exchange
from agui_langgraph.dialects.fields import (
    dismiss_interrupts,
    forward,
    run_input,
    stated_intent,
    with_defaults,
)
from agui_langgraph.dialects.redraw import begins_turn
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads.history import INSTRUCTION_ROLES

# User messages in a row that got no reply. The search for them is quadratic.
_MOST_REPEATED = 100


async def read_request(body: Any, exchange: Exchange) -> RunAgentInput:
    if not isinstance(body, dict):
        raise RequestError.bad_field("body", "must be an object with messages.")
    forwarded = body["forwardedProps"] if isinstance(body.get("forwardedProps"), dict) else {}
    answers = bool(body.get("resume")) or "action" in forwarded
    sent: Any = body.get("messages", [] if answers or forwarded.keys() & {"intent", "input"} else None)
    named = sent
    # A request that names its run may be repeated, and must then get the same message ids.
    salt = exchange.fingerprint[:16] if body.get("runId") else uuid4().hex
    if isinstance(sent, list):
        named = [with_defaults(m, id=_made_id(m, f"{salt}-{n}")) for n, m in enumerate(sent)]
    request = run_input(body, body.get("threadId") or str(uuid4()), body.get("runId") or salt, named)

    turn = _last_turn(sent)
    is_new_turn = bool(turn) and turn[-1] == len(sent) - 1 and not answers
    is_new_turn &= stated_intent(request) not in ("regenerate", "retry")
    # Made ids match nothing, so the thread would take the whole last turn as new. Often it is not.
    doubtful = turn[:-1] if is_new_turn else turn
    if body.get("threadId") and any(not sent[index].get("id") for index in doubtful):
        thread = await exchange.read_thread(request.thread_id, limit=min(len(doubtful), _MOST_REPEATED))
        if count := _repeated([sent[index] for index in doubtful], thread["messages"]):
            del request.messages[: doubtful[count - 1] + 1]
    if is_new_turn and not sent[-1].get("id"):
        forward(request, intent="send")
    dismiss_interrupts(request)
    return request


def _made_id(message: Any, fresh: str) -> str:
    """Instructions come with every request and count once. A user may well say the same thing twice."""
    if not isinstance(message, dict) or message.get("role") not in INSTRUCTION_ROLES:
        return fresh
    # Stored threads hold these ids, so the recipe cannot change.
    return hashlib.blake2b(json.dumps(message, sort_keys=True).encode(), digest_size=8).hexdigest()


def _last_turn(sent: list[Json]) -> list[int]:
    """The positions of the last unbroken run of user messages."""
    backwards = (n for n in reversed(range(len(sent))) if sent[n]["role"] not in INSTRUCTION_ROLES)
    from_last_user = dropwhile(lambda n: sent[n]["role"] != "user", backwards)
    return list(takewhile(lambda n: sent[n]["role"] == "user", from_last_user))[::-1]


def _repeated(users: list[Json], transcript: list[Json]) -> int:
    """How many of these user messages, from the first, are the thread's latest."""
    texts = [text_of(message["content"]) for message in users]
    known = [text_of(message["content"]) for message in transcript if begins_turn(message)]
    most = min(len(texts), len(known), _MOST_REPEATED)
    return next((n for n in range(most, 0, -1) if texts[:n] == known[-n:]), 0)
