"""Show components, progress and status from any node or tool, sync or async.

Outside a served run, nothing is sent.

Rules: a call checks its arguments and copies its values at once, so that a mistake raises where it was made.
It never writes to the client itself.

How it works: each call becomes a small `changes.Change`, posted as a LangChain custom event. That keeps it in
order with the model's tokens, and says which node or tool it came from. The translator turns it into AG-UI
events. `current` finds the run that a call belongs to.
"""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from langchain_core.runnables import ensure_config
from pydantic import BaseModel

from agui_langgraph.protocol.jsonable import jsonable, present
from agui_langgraph.ui.actions import Action
from agui_langgraph.ui.changes import Mount, Notice, Retract, post, task_prefix
from agui_langgraph.ui.current import served_run
from agui_langgraph.ui.handle import Component, as_props, as_text
from agui_langgraph.ui.tools import tool
from agui_langgraph.upstream import tags

__all__ = ["Action", "Component", "action", "mount", "progress", "rollback", "status", "tool"]


def mount(
    name: str,
    props: Mapping[str, Any] | BaseModel | None = None,
    *,
    id: str | None = None,
    parent: Component | str | None = None,
) -> Component:
    """Show a component. One that already has this `id` is replaced where it stands."""
    if not as_text("name", name) or name.startswith("agui."):
        raise ValueError(f"A component's name cannot be empty or start with 'agui.', as {name!r} does.")
    change = Mount(
        _default_id(name) if id is None else _id_of("id", id),
        name,
        as_props({} if props is None else props),
        None if parent is None else _id_of("parent", parent),
    )
    # Made first: once posted, the props belong to the run.
    handle = Component(change)
    post(change)
    return handle


def progress(message: str, *, done: float | None = None, total: float | None = None) -> None:
    """Say how far the calling tool has come."""
    # This turns what is not finite into None.
    amounts = jsonable(present(done=done, total=total))
    if not all(isinstance(amount, int | float) for amount in amounts.values()):
        raise TypeError(f"done and total must be finite numbers, not {done!r} and {total!r}.")
    post(Notice("agui.progress", {"message": as_text("message", message), **amounts}))


def status(message: str) -> None:
    """Name the calling agent's current phase."""
    post(Notice("agui.status", {"message": as_text("message", message)}))


def rollback(target: Component | str, *, reason: str = "retracted", soft: bool = False) -> None:
    """Take back a component or an assistant message. With `soft`, it stays, marked as superseded."""
    post(Retract(_id_of("target", target), as_text("reason", reason), bool(soft)))


def action() -> Action | None:
    """The button or form that the user started this run with."""
    run = served_run.get()
    return run.action if run else None


def _id_of(parameter: str, given: Component | str) -> str:
    if given == "":
        raise ValueError(f"{parameter} cannot be empty.")
    return given.id if isinstance(given, Component) else as_text(parameter, given)


def _default_id(name: str) -> str:
    """The same each time a task runs, so that a node that resumes replaces what it showed before."""
    if not (run := served_run.get()):
        return str(uuid4())
    metadata = ensure_config()["metadata"]
    # One task can run several tool calls at once, in any order.
    series = "-".join(filter(None, (task_prefix(metadata), tags.tool_call_id(metadata), name)))
    return f"{series}-{next(run.counters[series])}"
