"""What assistant-ui's AG-UI runtime must be sent differently.

While a run streams, it nests an agent inside the tool call that ran it. In a snapshot it ignores
`subagentRunId`, and would show those messages a second time at the top level.
"""

from ag_ui.core import RunAgentInput
from pydantic_core import from_json

from agui_langgraph.log.entries import Entry
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.upstream.assistant_ui import sent_by_assistant_ui


def sent_request(request: RunAgentInput | None) -> bool:
    if request is None:
        return False
    users = [message.id for message in request.messages if message.role == "user"]
    return bool(users) and sent_by_assistant_ui(request.run_id, users[-1])


def snapshots_for(snapshot: Json) -> list[Json]:
    """What to send in place of a MESSAGES_SNAPSHOT."""
    if snapshot.get("metadata", {}).get("clearing"):  # an empty snapshot would erase the nested agents
        return []
    messages = snapshot["messages"]
    # Only an agent's own replies name the call that it works for. Its results and components name its run.
    in_tools = {m.get("subagentRunId") for m in messages if "parentToolCallId" in m.get("metadata", {})}
    in_tools.discard(None)
    return [{**snapshot, "messages": [m for m in messages if m.get("subagentRunId") not in in_tools]}]


class InnerMarkFilter:
    """It keeps no metadata from events, and takes a message that is reopened to mark it for a new one."""

    def __init__(self) -> None:
        self._ended: set[str] = set()

    def drops(self, entry: Entry) -> bool:
        if entry.type not in ("TEXT_MESSAGE_START", "TEXT_MESSAGE_END"):
            return False
        event = from_json(entry.json)
        is_mark = event["messageId"] in self._ended and "inner" in event.get("metadata", {})
        if entry.type == "TEXT_MESSAGE_END":
            self._ended.add(event["messageId"])
        return is_mark
