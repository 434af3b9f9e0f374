"""Making a conversation whole again after a stop, an error, or a call that the user ignored."""

from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from agui_langgraph.convert.messages import NO_RESULT, calls_of, from_client
from agui_langgraph.protocol.ids import model_call_id
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.transcript import Transcript, open_calls
from agui_langgraph.threads.journal import Journal


def owed_messages(journal: Journal, shown: list[Json]) -> list[BaseMessage]:
    """What the user saw in a run that was cut short, but the graph did not save."""
    owed = set(journal.unsaved) - set(journal.stored)
    return [
        from_client(message)
        for message in shown
        if message["id"] in owed
        and (message["role"] == "user" or "toolCalls" in message or message["content"].strip())
    ]


def without_failed_step(journal: Journal, shown: list[Json]) -> list[Json]:
    """The transcript without the last turn's partial replies, and the results that only stood in."""
    stored, kept = set(journal.stored), []
    turn_start = max((index for index, message in enumerate(shown) if message["role"] == "user"), default=0)
    partial = {m["id"] for m in shown[turn_start:] if m.get("metadata", {}).get("status") == "incomplete"}
    for message in shown[turn_start:]:
        status = message.get("metadata", {}).get("status")
        stands_in = message["role"] == "tool" and status in ("error", "cancelled")
        if message["id"] in stored or not (stands_in or message["id"].removesuffix(":reasoning") in partial):
            kept.append(message)
    return shown[:turn_start] + kept


def with_results(shown: list[Json], results: list[Json], status: str = "success") -> list[Json]:
    """The transcript with each of these tool messages beside its call."""
    if not results:
        return shown
    view = Transcript(shown)
    for result in results:
        caller = view.caller(result["toolCallId"]) or {}
        agent = {"agentId": caller["name"]} if "name" in caller else {}
        metadata = {**agent, "status": "error" if result.get("error") else status}
        view.apply({**result, "type": "TOOL_CALL_RESULT", "messageId": result["id"], "metadata": metadata})
        if result.get("error") and (added := view.message(result["id"])):
            added["error"] = result["error"]
    return view.messages()


def without_open_calls(shown: list[Json], frontend_calls: list[str]) -> list[Json]:
    """End the calls that the graph's own messages may not hold: nested agents' and the front end's."""
    nested = [message for message in shown if "subagentRunId" in message]
    waiting = {*frontend_calls, *(call["id"] for message in nested for call in message.get("toolCalls", ()))}
    calls = [call for call in open_calls(shown) if call["id"] in waiting]
    results = [{"id": str(uuid4()), "toolCallId": call["id"], "content": NO_RESULT} for call in calls]
    return with_results(shown, results, "cancelled")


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
