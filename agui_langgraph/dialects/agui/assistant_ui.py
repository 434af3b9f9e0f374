"""Message snapshots for assistant-ui's AG-UI runtime.

While a run streams, it nests an agent inside the tool call that ran it. In a snapshot it ignores
`subagentRunId`, and would show those messages a second time at the top level.
"""

from ag_ui.core import RunAgentInput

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
