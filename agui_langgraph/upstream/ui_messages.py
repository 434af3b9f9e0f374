"""What `push_ui_message` and `delete_ui_message` of `langgraph.graph.ui` write to the stream."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Pushed:
    id: str
    name: str
    props: Any
    # Whether the props go over those that the component has, instead of replacing them.
    merges: bool


@dataclass(frozen=True)
class Deleted:
    id: str


def read_ui_message(chunk: Any) -> Pushed | Deleted | None:
    match chunk:
        case {"type": "ui", "id": str(ui_id), "name": str(name), "props": props} if ui_id and name:
            metadata = chunk.get("metadata")
            return Pushed(ui_id, name, props, isinstance(metadata, dict) and bool(metadata.get("merge")))
        case {"type": "remove-ui", "id": str(ui_id)}:
            return Deleted(ui_id)
    return None
