"""`AgentCapabilities` for one graph. What only the model could tell, such as media types, is left out."""

from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.served.graph import ServedGraph


def capabilities(served: ServedGraph) -> Json:
    settings = served.settings
    remembers, shares = served.checkpointer is not None, bool(served.visible)
    subagents = [{"name": name} for name, _ in served.graph.get_subgraphs()]
    return present(
        identity={"name": served.name, "type": "langgraph"},
        transport={"streaming": True, "resumable": True, "websocket": False, "httpBinary": False},
        tools={"supported": True, "clientProvided": True} if _takes_frontend_tools(served) else None,
        state={
            "snapshots": shares,
            "deltas": shares,
            "persistentState": remembers,
            "memory": bool(served.graph.store),
        },
        multiAgent={"supported": True, "subagents": subagents} if subagents else None,
        execution={"maxExecutionTime": round(settings.limits.total_time * 1000)},
        humanInTheLoop=dict.fromkeys(("supported", "approvals", "interrupts", "approveWithEdits"), remembers),
        custom={
            "sharedState": list(served.shared),
            "readonlyState": [key for key in served.visible if key not in served.shared],
            "components": {name: model.model_json_schema() for name, model in settings.components.items()},
        },
    )


def _takes_frontend_tools(served: ServedGraph) -> bool:
    """As far as can be seen: any node may also call `frontend.tools()`."""
    declares_key = not (served.input_keys or frozenset()).isdisjoint(("tools", "ag-ui", "copilotkit"))
    return declares_key or any(node.startswith("FrontendMiddleware") for node in served.graph.nodes)
