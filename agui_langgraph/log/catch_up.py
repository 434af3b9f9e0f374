"""How a reader joins a run: at the exact event it asks for, or through a snapshot."""

from dataclasses import dataclass

from agui_langgraph.log.entries import RunInfo, RunSnapshot
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.events import Event, ToolCallArgs
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.snapshots import correction


@dataclass(frozen=True)
class Start:
    # Read the log after this event.
    after: int
    # Events to send first, in place of all those up to `after`. Empty if the reader has missed none of them.
    snapshot: list[Event]


def expired() -> RequestError:
    return RequestError(410, "run_expired", "The run's events are no longer kept. Read the thread instead.")


def past_the_end() -> RequestError:
    return RequestError.bad_field("Last-Event-ID", "is past the run's last event.")


def where_to_start(log: RunLog, last_seen: int) -> Start:
    if log.is_past_end(last_seen):
        raise past_the_end()
    # A reader with no events may have loaded the thread's history, which shows a trimmed run as far as its
    # base. Events from the start would add that part twice, so it gets a snapshot.
    has_base_already = last_seen == 0 and log.base and log.base.seq
    if last_seen >= log.floor and not has_base_already:
        return Start(last_seen, [])
    # If the base was too large to keep, a run that is going on in this worker can make a snapshot now.
    if base := log.base or log.current():
        return Start(base.seq, _snapshot(log.info, base))
    raise expired()


def where_to_follow(log: RunLog) -> Start:
    """For a reader who did not ask for the run, and so lacks even the message that began it."""
    if base := log.base or log.current():
        # The snapshot has a RUN_STARTED of its own, which is the log's first event.
        return Start(max(base.seq, 1), _snapshot(log.info, base))
    if log.floor:
        raise expired()
    return Start(0, [])


def _snapshot(info: RunInfo, base: RunSnapshot) -> list[Event]:
    view = base.view()
    started = info.started()
    started["metadata"] = {"snapshot": True}
    structure = [event for event in view["begun"] if event["type"].startswith(("SUBAGENT", "STEP"))]
    items = [event for event in view["begun"] if not event["type"].startswith(("SUBAGENT", "STEP"))]
    arguments = _take_open_arguments(view["messages"], items)
    messages = correction(None, view["messages"])
    state: list[Event] = [{"type": "STATE_SNAPSHOT", "snapshot": view["state"]}] if view["state"] else []
    return [started, *structure, *messages, *state, *items, *arguments]


def _take_open_arguments(messages: list[Json], begun: list[Json]) -> list[ToolCallArgs]:
    """Move the arguments of each open call out of its message, into an event.

    Starting a call again makes the stock client drop the arguments that it has, so they must come after that.
    """
    starts = {event["toolCallId"]: event for event in begun if event["type"] == "TOOL_CALL_START"}
    events: list[ToolCallArgs] = []
    for call in (call for message in messages for call in message.get("toolCalls", ())):
        if call["id"] in starts and (delta := call["function"]["arguments"]):
            call["function"]["arguments"] = ""
            events.append({"type": "TOOL_CALL_ARGS", "toolCallId": call["id"], "delta": delta})
            if owner := starts[call["id"]].get("subagentRunId"):
                events[-1]["subagentRunId"] = owner
    return events
