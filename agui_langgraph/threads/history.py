"""A transcript that no checkpoint holds, made fit for the graph: a client's, or one from the record."""

from collections.abc import Iterable

from langchain_core.messages import BaseMessage

from agui_langgraph.convert.calls import in_call_order
from agui_langgraph.convert.messages import from_client, ran_at_provider
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.settings import Settings

INSTRUCTION_ROLES = ("system", "developer")


def to_graph(message: Json, settings: Settings, sealed: str | None = None) -> BaseMessage:
    return from_client(message, sealed, media_hosts=settings.media_hosts or ())


def tidied(sent: list[Json], settings: Settings) -> list[Json]:
    """A client's transcript without repeats, empty replies, and calls and results that lack each other."""
    answered = {message["toolCallId"] for message in sent if message["role"] == "tool"}
    roles = ("user", "reasoning", *(INSTRUCTION_ROLES if settings.client_system_messages else ()))
    kept: dict[str, Json] = {}
    open_calls: set[str] = set()
    for original in sent:
        message, role = dict(original), original["role"]
        calls = message.pop("toolCalls", ())
        if message["id"] in kept:
            continue
        if role == "assistant":
            # A call without a result is one that a tool node would execute.
            if calls := [call for call in calls if call["id"] in answered]:
                message["toolCalls"] = calls
                open_calls.update(call["id"] for call in calls)
            is_kept = bool(calls or message.get("content"))
        elif is_kept := role == "tool" and message["toolCallId"] in open_calls:
            open_calls.remove(message["toolCallId"])
        if is_kept or role in roles:
            kept[message["id"]] = message
    return list(kept.values())


def with_lost_marks(sent: list[Json]) -> list[Json]:
    """assistant-ui's transcript, with `inner` on the texts of a stopped run that may not have been stored.

    It keeps metadata only from a run's closing snapshot, so a stopped run's replies have none. Of those, the
    model gets the ones that call tools, and the last, which is the answer so far.
    """
    marked, is_followed = [], False
    for message in reversed(sent):
        is_reply = message["role"] == "assistant"
        is_doubtful = is_reply and is_followed and not (message.get("metadata") or message.get("toolCalls"))
        marked.append(message | {"metadata": {"inner": True}} if is_doubtful else message)
        is_followed = is_reply or (is_followed and message["role"] != "user")
    return marked[::-1]


def for_model(shown: Iterable[Json], settings: Settings) -> list[BaseMessage]:
    """Those of these messages that belong to the root graph's own conversation."""
    given: list[BaseMessage] = []
    own_calls: set[str] = set()
    sealed = None
    for message in shown:
        role = message["role"]
        if role == "reasoning":
            sealed = message.get("encryptedValue")
        elif role == "assistant":
            if not _is_inner(message) and (message.get("content") or message.get("toolCalls")):
                given.append(to_graph(message, settings, message.get("encryptedValue") or sealed))
                own_calls.update(c["id"] for c in message.get("toolCalls", ()) if not ran_at_provider(c))
            sealed = None
        elif role in ("user", *INSTRUCTION_ROLES) or (role == "tool" and message["toolCallId"] in own_calls):
            given.append(to_graph(message, settings))
    return in_call_order(given)


def _is_inner(message: Json) -> bool:
    """Whether this was said outside the root graph's conversation, such as inside a tool call."""
    metadata = message.get("metadata", {})
    is_nested = "parentToolCallId" in metadata or ("subagentRunId" in message and "subgraph" not in metadata)
    return is_nested or bool(metadata.get("inner"))
