"""`AgentCapabilities` for one graph. What only the model could tell, such as media types, is left out."""

from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.served.fields import ClientFields, fields_of
from agui_langgraph.served.frontend_tools import takes_frontend_tools
from agui_langgraph.served.graph import ServedGraph

_TRANSPORT = {"streaming": True, "resumable": True, "websocket": False, "httpBinary": False}


def capabilities(served: ServedGraph | None, *, lists_threads: bool = False) -> Json:
    """A replay has no graph."""
    if served is None:
        custom = {
            "chat": True,
            "listsThreads": False,
            "sharedState": [],
            "readonlyState": [],
            "components": {},
        }
        return {
            "identity": {"name": "replay", "type": "langgraph"},
            "transport": _TRANSPORT,
            "custom": custom,
        }
    settings = served.settings
    remembers, shares = served.checkpointer is not None, bool(served.visible)
    subagents = [{"name": name} for name, _ in served.graph.get_subgraphs() if name not in settings.hide]
    return present(
        identity={"name": served.name, "type": "langgraph"},
        transport=_TRANSPORT,
        tools={"supported": True, "clientProvided": True} if takes_frontend_tools(served) else None,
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
            "chat": served.form is None,
            "listsThreads": lists_threads,
            "sharedState": list(served.shared),
            "readonlyState": [key for key in served.visible if key not in served.shared],
            "components": {name: model.model_json_schema() for name, model in settings.components.items()},
            **_what_a_client_may_set(served),
        },
    )


def _what_a_client_may_set(served: ServedGraph) -> Json:
    form = served.form
    shared = {key: field for key, field in fields_of(served.state_schema).items() if key in served.shared}
    return present(
        inputSchema=form and form.fields.json_schema(),
        inputKey=form and form.text_key,
        contextSchema=served.contexts.client_schema(is_trusted=served.settings.single_user),
        stateSchema=ClientFields(shared, "state").json_schema() if shared else None,
    )
