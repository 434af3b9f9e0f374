"""What to take from the client's messages. The server owns the thread, and messages compare by id."""

from dataclasses import dataclass, field

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from agui_langgraph.jsonable import Json
from agui_langgraph.threads.content import lacks_media, text_of
from agui_langgraph.threads.messages import NO_RESULT, calls_of, from_client, model_call_id
from agui_langgraph.threads.thread import Thread

INSTRUCTION_ROLES = ("system", "developer")


@dataclass
class News:
    """What a request adds to a thread."""

    messages: list[Json] = field(default_factory=list)
    results: list[Json] = field(default_factory=list)
    # The user message that the thread is cut back to, for a regenerate or an edit.
    replaces: str | None = None
    # The last message that both sides know.
    anchor: str | None = None


def seed(sent: list[Json], roles: tuple[str, ...]) -> tuple[list[Json], list[BaseMessage]]:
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
        elif role in roles:
            given.append(from_client(message))
        else:
            continue
        if role not in INSTRUCTION_ROLES:
            shown[message["id"]] = message
    return list(shown.values()), given


def read_news(thread: Thread, sent: list[Json], roles: tuple[str, ...]) -> News:
    position = {message["id"]: index for index, message in enumerate(thread.transcript)}
    taken = position.keys() | {message.id for message in thread.head.messages}
    sent = list({message["id"]: message for message in sent if message["role"] != "activity"}.values())
    known = [index for index, message in enumerate(sent) if message["id"] in position]
    tail = sent[known[-1] + 1 :] if known else _last_turn(sent)
    news = News(anchor=sent[known[-1]]["id"] if known else None)
    # A client may put its instructions anywhere, and usually first.
    news.messages = [m for m in sent if m["role"] in roles and m["role"] != "user" and m["id"] not in taken]
    users = [message for message in tail if message["role"] == "user" and message["id"] not in taken]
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
            again = sent[known[-1]]
            users = [anchored if again["role"] != "user" or lacks_media(again["content"]) else again]
    news.messages = news.messages + users if users else []
    return news


def lead_in(thread: Thread, base: list[BaseMessage], message_id: str) -> list[BaseMessage]:
    """What came in the same turn ahead of a user message, such as the rest of a seeded transcript."""
    ids = [message.id for message in thread.head.messages]
    if message_id not in ids or (base and base[-1].id not in ids):
        return []
    start = ids.index(base[-1].id) + 1 if base else 0
    return thread.head.messages[start : ids.index(message_id)]


def owed_messages(thread: Thread, shown: list[Json]) -> list[BaseMessage]:
    """What the user saw in a run that was cut short, but the graph did not save."""
    owed = set(thread.journal.unsaved) - set(thread.journal.stored)
    return [
        from_client({key: value for key, value in message.items() if key != "toolCalls"})
        for message in shown
        if message["id"] in owed and (message["role"] == "user" or text_of(message["content"]).strip())
    ]


def with_all_results(
    messages: list[BaseMessage], shown: list[Json], aliases: dict[str, str]
) -> list[BaseMessage]:
    """Give every tool call a result, right after it: providers reject a conversation with an open call."""
    unanswered: dict[str, str] = {}
    missing: dict[str, list[str]] = {}
    for message in messages:
        if isinstance(message, AIMessage) and (message.tool_calls or message.invalid_tool_calls):
            missing[str(message.id)] = [call_id for call_id, _, _ in calls_of(message)]
            unanswered |= dict.fromkeys(missing[str(message.id)], str(message.id))
        elif isinstance(message, ToolMessage) and message.tool_call_id in unanswered:
            missing[unanswered.pop(message.tool_call_id)].remove(message.tool_call_id)
    if not any(missing.values()):
        return messages
    # The client may have a result that the graph never stored: its own, or that of a sibling that finished.
    results = {message["toolCallId"]: message for message in shown if message["role"] == "tool"}
    seen = {
        (message["id"], model_call_id(call["id"])): results[call["id"]]
        for message in shown
        for call in message.get("toolCalls", ())
        if call["id"] in results
    }
    mended: list[BaseMessage] = []
    due: list[BaseMessage] = []
    for message in messages:
        if not isinstance(message, ToolMessage):
            mended += due
            caller = aliases.get(str(message.id), message.id)
            due = [
                from_client(seen[caller, call_id])
                if (caller, call_id) in seen
                else ToolMessage(NO_RESULT, tool_call_id=call_id, status="error")
                for call_id in missing.get(str(message.id), ())
            ]
        mended.append(message)
    return mended + due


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
