"""A `RunAgentInput` in which only `messages` is needed, and no id."""

from itertools import dropwhile, takewhile
from typing import Any
from uuid import uuid4

from ag_ui.core import RunAgentInput

from agui_langgraph.dialects.base import Exchange
from agui_langgraph.dialects.fields import (
    dismiss_interrupts,
    forward,
    has_answers,
    run_input,
    stated_intent,
    with_defaults,
)
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.forwarded import forwarded_props
from agui_langgraph.protocol.ids import instruction_id
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.transcript import begins_turn
from agui_langgraph.threads.history import INSTRUCTION_ROLES

# The most user messages in a row that are compared with the stored thread, since the comparison is quadratic.
_MOST_REPEATED = 100


async def read_request(body: Any, exchange: Exchange) -> RunAgentInput:
    if not isinstance(body, dict):
        raise RequestError.bad_field("body", "must be an object with messages.")
    sent = body.get("messages", [])
    # A request that names its run may be repeated, and must then get the same message ids.
    salt = exchange.fingerprint[:16] if body.get("runId") else uuid4().hex
    named = sent
    if isinstance(sent, list):
        named = [with_defaults(m, id=_generated_id(m, f"{salt}-{n}")) for n, m in enumerate(sent)]
    request = run_input(body, body.get("threadId") or str(uuid4()), body.get("runId") or salt, named)
    if "messages" not in body and not (
        has_answers(request) or forwarded_props(request).keys() & {"intent", "input"}
    ):
        raise RequestError.bad_field("messages", "Field required")
    await _make_up_for_missing_ids(request, sent, exchange, may_be_stored=bool(body.get("threadId")))
    dismiss_interrupts(request)
    return request


async def _make_up_for_missing_ids(
    request: RunAgentInput, sent: list[Json], exchange: Exchange, *, may_be_stored: bool
) -> None:
    """The planner knows messages by their ids, and a generated id matches no stored message.

    So state the request's intent, and find by their text the user messages that the thread already has.
    """
    turn = _last_turn(sent)
    is_new_turn = bool(turn) and turn[-1] == len(sent) - 1 and not has_answers(request)
    is_new_turn &= stated_intent(request) not in ("regenerate", "retry")
    if is_new_turn and not sent[-1].get("id"):
        forward(request, intent="send")
    earlier = turn[:-1] if is_new_turn else turn
    if may_be_stored and any(not sent[index].get("id") for index in earlier):
        thread = await exchange.read_thread(request.thread_id, limit=min(len(earlier), _MOST_REPEATED))
        if count := _count_already_stored([sent[index] for index in earlier], thread["messages"]):
            del request.messages[: earlier[count - 1] + 1]


def _generated_id(message: Any, fresh: str) -> str:
    """Any message but an instruction gets the `fresh` id, since a user may well say the same thing twice."""
    is_instruction = isinstance(message, dict) and message.get("role") in INSTRUCTION_ROLES
    return instruction_id(message) if is_instruction else fresh


def _last_turn(sent: list[Json]) -> list[int]:
    """The positions of the last unbroken run of user messages."""
    backwards = (n for n in reversed(range(len(sent))) if sent[n]["role"] not in INSTRUCTION_ROLES)
    from_last_user = dropwhile(lambda n: sent[n]["role"] != "user", backwards)
    return list(takewhile(lambda n: sent[n]["role"] == "user", from_last_user))[::-1]


def _count_already_stored(users: list[Json], transcript: list[Json]) -> int:
    """How many of these user messages, from the first, are the thread's latest."""
    texts = [text_of(message["content"]) for message in users]
    known = [text_of(message["content"]) for message in transcript if begins_turn(message)]
    most = min(len(texts), len(known), _MOST_REPEATED)
    return next((n for n in range(most, 0, -1) if texts[:n] == known[-n:]), 0)
