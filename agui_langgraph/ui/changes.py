"""What a `ui` call tells the run. Each travels as a custom event, which keeps it in order with the rest."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Literal

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.ui.current import served_run
from agui_langgraph.upstream import tags

EVENT_NAME = "agui.ui"
# A tool with this prefix and a component's name draws that component.
TOOL_PREFIX = "ui_draw_"


@dataclass(frozen=True, slots=True, eq=False)
class Mount:
    id: str
    name: str
    props: Json
    parent: str | None = None


@dataclass(frozen=True, slots=True)
class Edit:
    """JSON Patch's `add` and `replace`, and the `extend` of a string that it lacks."""

    op: Literal["add", "replace", "extend"]
    path: str
    value: Any


@dataclass(frozen=True, slots=True)
class Fail:
    reason: str


@dataclass(frozen=True, slots=True)
class Unmount:
    pass


@dataclass(frozen=True, slots=True)
class Update:
    """A handle's call. It counts only while its mount is the one on screen."""

    mount: Mount
    step: Edit | Fail | Unmount


@dataclass(frozen=True, slots=True)
class Draw:
    """The checked arguments of a model's call to a drawing tool."""

    name: str
    props: Json


@dataclass(frozen=True, slots=True)
class Retract:
    id: str
    reason: str
    soft: bool


@dataclass(frozen=True, slots=True)
class Notice:
    name: Literal["agui.progress", "agui.status"]
    value: Json


Change = Mount | Update | Draw | Retract | Notice


def post(change: Change) -> None:
    if run := served_run.get():
        run.post(EVENT_NAME, change)


def task_prefix(metadata: Json) -> str:
    """How the default ids of a task's components begin. It is the same each time the task runs."""
    task = tags.task_path(metadata)
    return f"ui-{blake2b(task.encode(), digest_size=8).hexdigest()}"
