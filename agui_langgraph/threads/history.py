"""What to take from the client's messages. The server owns the thread, and messages compare by id."""

from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from agui_langgraph.convert.messages import from_client
from agui_langgraph.protocol.frame_limit import lacks_media
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads.thread import Thread

INSTRUCTION_ROLES = ("system", "developer")


@dataclass
class Additions:
    """What a request adds to a thread."""

    messages: list[Json] = field(default_factory=list)
    results: list[Json] = field(default_factory=list)
    # The user message that the thread is cut back to, for a regenerate or an edit.
    replaces: str | None = None
    # The last message that both sides know.
    anchor: str | None = None


def seed(thread: Thread, sent: list[Json]) -> tuple[list[Json], list[BaseMessage]]:
    """The client's transcript as a new thread: what stays on screen, and what the graph gets."""
    answered = {message["toolCallId"] for message in sent if message["role"] == "tool"}
    shown: dict[str, Json] = {}
    given: list[BaseMessage] = []
    # For each call so far without a result, whether the graph gets it.
    calls: dict[str, bool] = {}
    sealed = None
    for original in sent:
        message, role = dict(original), original["role"]
        if message["id"] in shown or (role == "tool" and message["toolCallId"] not in calls):
            continue
        # A call without a result is one that a tool node would execute.
        if kept := [call for call in message.pop("toolCalls", ()) if call["id"] in answered]:
            message["toolCalls"] = kept
            calls |= {call["id"]: not _is_nested(message) for call in kept}
        if role == "reasoning":
            sealed = message.get("encryptedValue")
        elif role == "tool":
            if calls.pop(message["toolCallId"]):
                given.append(from_client(message))
        elif role == "assistant" and (kept or message.get("content")):
            if not _is_nested(message):
                given.append(from_client(message, message.get("encryptedValue") or sealed))
            sealed = None
        elif role == "user" or role in _instruction_roles(thread):
            given.append(from_client(message))
        else:
            continue
        if role not in INSTRUCTION_ROLES:
            shown[message["id"]] = message
    return list(shown.values()), given


def read_additions(thread: Thread, sent: list[Json]) -> Additions:
    position = {message["id"]: index for index, message in enumerate(thread.transcript)}
    # A user message that the graph has deleted is still not new.
    taken = position.keys() | thread.journal.turns.keys() | {message.id for message in thread.head.messages}
    by_id = {message["id"]: message for message in sent if message["role"] != "activity"}
    sent = list(by_id.values())
    # Some clients put a late tool result at the end, so their order says nothing of results.
    known = [index for index, m in enumerate(sent) if m["id"] in position and m["role"] != "tool"]
    tail = [m for m in (sent[known[-1] + 1 :] if known else _last_turn(sent)) if m["id"] not in taken]
    news = Additions(anchor=max(by_id.keys() & position.keys(), key=position.__getitem__, default=None))
    # A client may put its instructions anywhere, and usually first.
    news.messages = [m for m in sent if m["role"] in _instruction_roles(thread) and m["id"] not in taken]
    users = [message for message in tail if message["role"] == "user"]
    pending = set(thread.journal.pending_calls)
    results = {m["toolCallId"]: m for m in sent if m["role"] == "tool" and m["id"] not in taken}
    news.results = [message for call_id, message in results.items() if call_id in pending]
    if news.anchor and not news.results:
        anchored, later = (
            thread.transcript[position[news.anchor]],
            thread.transcript[position[news.anchor] + 1 :],
        )
        if users:
            news.replaces = next((message["id"] for message in later if message["role"] == "user"), None)
        elif anchored["role"] == "user" and all(message["role"] in INSTRUCTION_ROLES for message in tail):
            news.replaces = news.anchor
            again = by_id[news.anchor]
            users = [anchored if again["role"] != "user" or lacks_media(again["content"]) else again]
    news.messages = news.messages + users if users else []
    return news


def _instruction_roles(thread: Thread) -> tuple[str, ...]:
    return INSTRUCTION_ROLES if thread.served.settings.client_system_messages else ()


def _is_nested(message: Json) -> bool:
    """Whether an agent said this inside a tool call, outside the graph's own conversation."""
    metadata = message.get("metadata", {})
    return "parentToolCallId" in metadata or ("subagentRunId" in message and "subgraph" not in metadata)


def _last_turn(sent: list[Json]) -> list[Json]:
    """The last unbroken run of user messages."""
    turn: list[Json] = []
    for message in reversed(sent):
        if message["role"] == "user":
            turn.append(message)
        elif turn and message["role"] not in INSTRUCTION_ROLES:
            break
    return turn[::-1]
