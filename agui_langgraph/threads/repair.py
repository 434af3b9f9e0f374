"""Makes a conversation whole again after a stop, an error, a crash, or a call that the user ignored.

Two things must hold before a graph goes on. On screen, no call of a past turn is left open. For the model,
every call is followed by its result, since providers reject any other conversation.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from agui_langgraph.convert.calls import calls_of, in_call_order
from agui_langgraph.convert.messages import NO_RESULT
from agui_langgraph.protocol.ids import model_call_id, reply_ids
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.protocol.transcript import open_calls
from agui_langgraph.served.settings import Settings
from agui_langgraph.threads.history import to_graph
from agui_langgraph.threads.turn import Turn, stamped


def with_results(
    turn: Turn, results: Iterable[Json], stamp: Mapping[str, str], status: str = "success"
) -> Turn:
    """The turn with each of these tool messages after its call, behind the results that are there."""
    by_call = {result["toolCallId"]: result for result in results}
    messages: list[Json] = []
    due: list[Json] = []
    for message in turn.messages:
        if message["role"] not in ("tool", "activity"):
            messages += due
            calls = [call for call in message.get("toolCalls", ()) if call["id"] in by_call]
            due = [stamped(_as_shown(by_call[call["id"]], message, status), stamp) for call in calls]
        messages.append(message)
    pending = tuple(call_id for call_id in turn.pending_calls if call_id not in by_call)
    return replace(turn, messages=(*messages, *due), pending_calls=pending)


def without_open_calls(turn: Turn, stamp: Mapping[str, str]) -> Turn:
    calls = open_calls(list(turn.messages))
    results = [{"id": str(uuid4()), "toolCallId": call["id"], "content": NO_RESULT} for call in calls]
    return with_results(turn, results, stamp, "cancelled") if results else turn


def without_failed_step(turn: Turn, *, keep_results: bool = False) -> Turn:
    """The turn without its partial replies, and without the results that only stood in for real ones."""
    unstored = _unstored(turn, turn.messages)
    turn = _without(turn, [m for m in unstored if m["metadata"].get("status") == "incomplete"])
    return (
        turn
        if keep_results
        else _without(turn, [m for m in unstored if m["role"] == "tool" and _stands_in(m)])
    )


def without_lost_step(turn: Turn, checkpoint_id: str | None) -> Turn:
    """The turn without the replies of a step that was shown, but whose checkpoint was never stored.

    The graph will make them again. A nested graph has checkpoints of its own, so its messages stay.
    """
    confirmed_id, count = turn.confirmed
    late = _unstored(turn, turn.messages[count:]) if (checkpoint_id or "") <= confirmed_id else []
    lost = [message for message in late if message["role"] == "assistant" and "subagentRunId" not in message]
    return replace(_without(turn, lost), confirmed=())


def _unstored(turn: Turn, messages: Iterable[Json]) -> list[Json]:
    stored = {turn.aliases.get(key, key) for key in turn.stored}
    return [message for message in messages if message["id"] not in stored]


def _without(turn: Turn, messages: list[Json]) -> Turn:
    """Each message goes with its reasoning, its media and the results of its calls."""
    ids = {key for message in messages for key in reply_ids(message["id"])}
    calls = {call["id"] for message in messages for call in message.get("toolCalls", ())}
    return replace(
        turn,
        messages=tuple(m for m in turn.messages if m["id"] not in ids and m.get("toolCallId") not in calls),
        unsaved=tuple(key for key in turn.unsaved if key not in ids),
    )


def unanswered_calls(messages: Iterable[BaseMessage]) -> dict[str, list[str]]:
    """The ids of the calls that have no result, by the id of their message."""
    missing: dict[str, dict[str, None]] = {}
    callers: dict[str, str] = {}
    for message in messages:
        if message.type == "tool" and isinstance(message, ToolMessage):
            if message.tool_call_id in callers:
                del missing[callers.pop(message.tool_call_id)][message.tool_call_id]
        elif message.type != "human" and isinstance(message, AIMessage) and _may_call(message):
            calls = missing[str(message.id)] = dict.fromkeys(call_id for call_id, _, _ in calls_of(message))
            callers |= dict.fromkeys(calls, str(message.id))
    return {key: list(calls) for key, calls in missing.items() if calls}


def shown_results(shown: Sequence[Json]) -> dict[tuple[str, str], Json]:
    """Each result on screen, by the id of the message that made the call and the model's id for the call."""
    results = {message["toolCallId"]: message for message in shown if message["role"] == "tool"}
    return {
        (message["id"], model_call_id(call["id"])): results[call["id"]]
        for message in shown
        for call in message.get("toolCalls", ())
        if call["id"] in results
    }


def with_all_results(
    messages: list[BaseMessage], shown: Sequence[Json], aliases: Mapping[str, str], settings: Settings
) -> list[BaseMessage]:
    """The conversation with a result right after every call."""
    if not (missing := unanswered_calls(messages)):
        return messages
    # The client may have a result that the graph never stored: its own, or that of a sibling that finished.
    seen = shown_results(shown)
    whole: list[BaseMessage] = []
    due: list[BaseMessage] = []
    for message in messages:
        if not isinstance(message, ToolMessage):
            whole += due
            caller = aliases.get(str(message.id), str(message.id))
            due = [
                to_graph(seen[caller, call_id], settings)
                if (caller, call_id) in seen
                else ToolMessage(NO_RESULT, tool_call_id=call_id, status="error")
                for call_id in missing.get(str(message.id), ())
            ]
        whole.append(message)
    return in_call_order(whole + due)


def _may_call(message: AIMessage) -> bool:
    return bool(message.tool_calls or message.invalid_tool_calls or isinstance(message.content, list))


def _stands_in(result: Json) -> bool:
    """Whether we made this result up for a call that had none. One with `error` is the front end's."""
    return result.get("metadata", {}).get("status") in ("error", "cancelled") and "error" not in result


def _as_shown(result: Json, caller: Json, status: str) -> Json:
    return present(
        id=result["id"],
        role="tool",
        toolCallId=result["toolCallId"],
        content=result["content"],
        error=result.get("error") or None,
        subagentRunId=caller.get("subagentRunId"),
        metadata=present(agentId=caller.get("name"), status="error" if result.get("error") else status),
    )


def without_orphans(messages: list[BaseMessage]) -> list[BaseMessage]:
    """The conversation without results whose calls are gone, such as calls that were never shown."""
    kept: list[BaseMessage] = []
    open_ids: set[str] = set()
    for message in messages:
        if isinstance(message, AIMessage):
            open_ids = {call_id for call_id, _, _ in calls_of(message)}
        if not isinstance(message, ToolMessage) or message.tool_call_id in open_ids:
            kept.append(message)
    return kept
