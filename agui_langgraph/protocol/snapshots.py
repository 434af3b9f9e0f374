"""The events that bring a client's transcript in line with the server's."""

from collections.abc import Iterable
from typing import Any

from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.events import ActivitySnapshot, Event
from agui_langgraph.protocol.frame_limit import FRAME_BYTES, RESULT_TEXT_KEPT, within_frame_limit
from agui_langgraph.protocol.jsonable import Json, encode, parsed_arguments
from agui_langgraph.protocol.transcript import REMOVED

_CLEARING_ID = "agui.clearing"
# 10 MiB, less a little for the framing.
_STOCK_FRAME_BYTES = 10_480_000


def differs(held: list[Json], wanted: list[Json]) -> bool:
    """Whether a client's conversation reads differently. It does not send activities back."""
    return _conversation(held) != _conversation(wanted) or any(
        _arguments_differ(ours["function"]["arguments"], theirs["function"]["arguments"])
        for ours, theirs in zip(_calls(held), _calls(wanted), strict=True)
    )


def correction(
    held: list[Json] | None, wanted: list[Json], earlier: Iterable[Json] = (), *, is_in_order: bool = False
) -> list[Event]:
    """Events that turn `held` (None if unknown) into `wanted`, order included.

    `earlier` has the activities that the client may hold, if the server knows them all. `is_in_order` says
    that the client's order is known to be right, however `held` reads.
    """
    reorders = not is_in_order and (held is None or not _only_appends(held, wanted))
    replaced = (*earlier, *(wanted if reorders else ()))
    types = {REMOVED, *(message["activityType"] for message in replaced if message["role"] == "activity")}
    # Clients drop the activities of these types that a snapshot lacks, and keep all others.
    authority = {"@ag-ui/client": {"authoritativeActivityTypes": sorted(types)}}
    has_reasoning = any(message["role"] == "reasoning" for message in wanted)
    events: list[Event] = []
    if not has_reasoning:
        # Clients keep their reasoning unless a snapshot has some.
        events += [removal(message) for message in held or () if message["role"] == "reasoning"]
    if reorders:
        # Clients keep known ids in their own order, so those have to go first.
        filler = [{"id": _CLEARING_ID, "role": "reasoning", "content": ""}] if has_reasoning else []
        events.append(
            {"type": "MESSAGES_SNAPSHOT", "messages": filler, "metadata": {**authority, "clearing": True}}
        )
    if len(encode(wanted)) <= FRAME_BYTES:
        return [*events, {"type": "MESSAGES_SNAPSHOT", "messages": wanted, "metadata": authority}]
    messages, components = within_frame_limit(wanted), []
    if any(message["role"] == "activity" for message in messages) and len(encode(messages)) > FRAME_BYTES:
        # The snapshot only keeps their places, and each follows in a frame of its own.
        components = [component(message) for message in messages if message["role"] == "activity"]
        messages = [{**m, "content": {}} if m["role"] == "activity" else m for m in messages]
    return [*events, {"type": "MESSAGES_SNAPSHOT", "messages": messages, "metadata": authority}, *components]


def would_be_rejected(events: list[Event]) -> bool:
    """Whether a snapshot is too large for the stock client, with all cut from it that can be."""
    return any("messages" in event and len(encode(event)) > _STOCK_FRAME_BYTES for event in events)


def removal(message: Json) -> ActivitySnapshot:
    """AG-UI cannot delete a message, but an activity can take its place."""
    metadata = {"agentId": message.get("metadata", {}).get("agentId", "unknown")}
    return component({"id": message["id"], "activityType": REMOVED, "content": {}, "metadata": metadata})


def component(message: Json) -> ActivitySnapshot:
    return {
        "type": "ACTIVITY_SNAPSHOT",
        "messageId": message["id"],
        "activityType": message["activityType"],
        "content": message["content"],
        "metadata": message["metadata"],
    }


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
    # Clients order results themselves, and may have only the start of a large one.
    results = {(m["id"], text_of(m["content"])[:RESULT_TEXT_KEPT]) for m in messages if m["role"] == "tool"}
    return turns, results


def _only_appends(held: list[Json], wanted: list[Json]) -> bool:
    held_ids = dict.fromkeys(message["id"] for message in held)
    wanted_ids = [message["id"] for message in wanted]
    shared = held_ids.keys() & wanted_ids
    in_order = [message["id"] for message in wanted[: len(shared)] if message["role"] != "tool"]
    results = {message["id"] for message in wanted if message["role"] == "tool"}
    # Sibling results may be in any order among themselves.
    return shared == set(wanted_ids[: len(shared)]) and in_order == [
        message_id for message_id in held_ids if message_id in shared and message_id not in results
    ]
