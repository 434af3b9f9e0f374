"""A stored thread as the `UIMessage`s that `useChat` starts from."""

from agui_langgraph.dialects import redraw
from agui_langgraph.dialects.ai_sdk import data, tools
from agui_langgraph.dialects.ai_sdk.content import to_file
from agui_langgraph.dialects.ai_sdk.drawing import closing_metadata, draw
from agui_langgraph.dialects.ai_sdk.message import Message
from agui_langgraph.dialects.ai_sdk.parts import Parts
from agui_langgraph.dialects.append_only import without_bookmark
from agui_langgraph.protocol.ids import ui_message_id, ui_reply_id
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.protocol.transcript import Transcript, begins_turn


def ui_history(thread: Json, *, is_last_page: bool) -> Json:
    thread = {**thread, "state": without_bookmark(thread["state"])}
    turns = _turns(thread["messages"])
    messages: dict[str, Json] = {}
    for number, turn in enumerate(turns, 1):
        first = turn[0]
        reply = turn[1:] if begins_turn(first) else turn
        if reply is not turn:
            messages[first["id"]] = _user_message(first)
        end = thread if is_last_page and number == len(turns) else {}
        if reply or end.get("interrupts"):
            message = _assistant_message(turn, reply, end)
            if message["id"] in messages:  # a caller used one run id twice
                message["id"] = ui_reply_id(first["id"])
            messages[message["id"]] = message
    return {**thread, "messages": list(messages.values())}


def _turns(messages: list[Json]) -> list[list[Json]]:
    """Each user message with its reply. An agent may also speak first."""
    turns: list[list[Json]] = []
    for message in messages:
        if begins_turn(message) or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns


def _user_message(message: Json) -> Json:
    content = message["content"]
    parts = (
        [{"type": "text", "text": content}] if isinstance(content, str) else list(map(_user_part, content))
    )
    known = message.get("metadata", {})
    metadata = present(**{name: known.get(name) for name in ("runId", "createdAt", "outcome", "leftOut")})
    # The SDK rejects a user message without parts.
    parts = parts or [{"type": "text", "text": ""}]
    return {"id": message["id"], "role": "user", "parts": parts, "metadata": metadata}


def _user_part(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    metadata = part.get("metadata")
    name = metadata.get("filename") if isinstance(metadata, dict) else None
    filename = name if isinstance(name, str) else None
    if file := to_file(part):
        return present(type="file", **file, filename=filename)
    return {"type": "data-file", "data": present(id=part["source"]["value"], filename=filename)}


def _assistant_message(turn: list[Json], reply: list[Json], end: Json) -> Json:
    """A turn's reply. `end` is the thread, with its state and interrupts, and is empty for earlier turns."""
    parts, interrupts = Parts(), end.get("interrupts", [])
    message = Message(Transcript(reply), parts=parts)
    message.start_step()
    if end.get("state"):
        data.state(message, end["state"])
    for stored in turn:
        for event in redraw.events_of(stored):
            draw(message, event)
    # A turn with an outcome is over: the active run is then about to begin the next one.
    active = None if "outcome" in end else (end.get("activeRun") or {}).get("runId")
    if not active:
        tools.show_what_waits(message, interrupts, set(end.get("pendingToolCallIds", ())))
    stamps = [each["metadata"] for each in reply or turn if "runId" in each.get("metadata", {})]
    run_id = active or (stamps[-1]["runId"] if stamps else None)
    created_at = stamps[0].get("createdAt") if stamps else None
    return {
        # The id that it streamed under, so that a resumed run replaces it.
        "id": ui_message_id(run_id) if run_id else ui_reply_id(turn[0]["id"]),
        "role": "assistant",
        "parts": parts.parts(),
        "metadata": present(runId=run_id, createdAt=created_at) | closing_metadata(reply, interrupts),
    }
