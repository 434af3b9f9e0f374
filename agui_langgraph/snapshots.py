"""The events that bring a client's transcript in line with the server's."""

from collections.abc import Iterable
from typing import Any

from pydantic_core import from_json

from agui_langgraph.jsonable import Json
from agui_langgraph.threads.content import text_of, within_frame_limit
from agui_langgraph.transcript import REMOVED

_CLEARING_ID = "agui.clearing"


def differs(held: list[Json], wanted: list[Json]) -> bool:
    """Whether a client's conversation reads differently. It does not send activities back."""
    return _conversation(held) != _conversation(wanted) or any(
        _arguments_differ(ours["function"]["arguments"], theirs["function"]["arguments"])
        for ours, theirs in zip(_calls(held), _calls(wanted), strict=True)
    )


def correction(held: list[Json] | None, wanted: list[Json], earlier: Iterable[Json] = ()) -> list[Json]:
    """Events that turn `held` (None if unknown) into `wanted`, order included.

    `earlier` has the activities that the client may still hold.
    """
    types = {REMOVED, *(m["activityType"] for m in (*earlier, *wanted) if m["role"] == "activity")}
    # Without this, clients keep the last component of a type when a snapshot has none.
    authority = {"@ag-ui/client": {"authoritativeActivityTypes": sorted(types)}}
    has_reasoning = any(message["role"] == "reasoning" for message in wanted)
    events: list[Json] = []
    if not has_reasoning:
        # Clients keep their reasoning unless a snapshot has some.
        events += [removal(message) for message in held or () if message["role"] == "reasoning"]
    if held is None or not _only_appends(held, wanted):
        # Clients keep known ids in their own order, so those have to go first.
        filler = [{"id": _CLEARING_ID, "role": "reasoning", "content": ""}] if has_reasoning else []
        events.append(
            {"type": "MESSAGES_SNAPSHOT", "messages": filler, "metadata": {**authority, "clearing": True}}
        )
    events.append(
        {"type": "MESSAGES_SNAPSHOT", "messages": within_frame_limit(wanted), "metadata": authority}
    )
    return events


def removal(message: Json) -> Json:
    """AG-UI cannot delete a message, but an activity can take its place."""
    agent = message.get("metadata", {}).get("agentId", "unknown")
    fields = {"messageId": message["id"], "activityType": REMOVED, "content": {}}
    return {"type": "ACTIVITY_SNAPSHOT", **fields, "metadata": {"agentId": agent}}


def parsed_arguments(arguments: str) -> Any:
    try:
        return from_json(arguments or "{}")
    except ValueError:
        return arguments


def _arguments_differ(ours: str, theirs: str) -> bool:
    return ours != theirs and parsed_arguments(ours) != parsed_arguments(theirs)


def _calls(messages: list[Json]) -> list[Json]:
    return [call for message in messages for call in message.get("toolCalls", ())]


def _conversation(messages: list[Json]) -> tuple[list[Any], set[Any]]:
    turns = [
        (m["id"], m["role"], text_of(m.get("content")), [call["id"] for call in m.get("toolCalls", ())])
        for m in messages
        if m["role"] in ("user", "assistant")
    ]
    # Clients order results themselves.
    return turns, {(m["id"], m["toolCallId"]) for m in messages if m["role"] == "tool"}


def _only_appends(held: list[Json], wanted: list[Json]) -> bool:
    wanted_ids = [message["id"] for message in wanted if message["role"] != "tool"]
    kept = set(wanted_ids)
    held_ids = [message["id"] for message in held if message["id"] in kept]
    return held_ids == wanted_ids[: len(held_ids)]
