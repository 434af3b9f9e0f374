"""Components that a model draws: a preview from its streaming arguments, which the tool then confirms."""

from dataclasses import dataclass

from jsonpointer import escape

from agui_langgraph.protocol.errors import logger
from agui_langgraph.protocol.ids import drawing_id
from agui_langgraph.protocol.jsonable import Json, encode
from agui_langgraph.translate.components import Components
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.partial_json import PartialObject
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.ui.changes import TOOL_PREFIX, Draw, Mount, Update
from agui_langgraph.ui.handle import UNPATCHABLE


@dataclass(slots=True)
class _Preview:
    mount: Mount
    scope: Scope
    # The declared props, as they appear in a path. A model cannot add others.
    keys: set[str]
    parser: PartialObject


class Drawings:
    def __init__(self, output: Output, components: Components) -> None:
        self._output = output
        self._components = components
        self._previews: dict[str, _Preview] = {}

    def call_started(self, call_id: str, tool_name: str, scope: Scope) -> None:
        name = tool_name.removeprefix(TOOL_PREFIX)
        if name != tool_name and (model := self._components.declared.get(name)):
            keys = {escape(field.alias or key) for key, field in model.model_fields.items()}
            mount = Mount(drawing_id(call_id), name, {})
            self._previews[call_id] = _Preview(mount, scope, keys, PartialObject())
            self._components.mount(mount, scope, preview_of=call_id)

    def add_arguments(self, call_id: str, delta: str) -> None:
        if not (preview := self._previews.get(call_id)):
            return
        try:
            edits = preview.parser.feed(delta)
        except ValueError:  # the call's result will say so
            del self._previews[call_id]
            return
        for edit in edits:
            if edit.path.split("/")[1] in preview.keys and not UNPATCHABLE.search(edit.path):
                self._components.update(Update(preview.mount, edit), preview.scope)

    def confirm(self, draw: Draw, tool: Scope) -> None:
        call_id = tool.call_id or ""
        caller = self._output.view.caller(call_id) or {}
        shown_calls = {(call["id"], call["function"]["name"]) for call in caller.get("toolCalls", ())}
        # The props are the call's arguments, so a hidden call draws nothing.
        if (call_id, TOOL_PREFIX + draw.name) not in shown_calls:
            return
        if draw.name not in self._components.declared:
            logger.warning("Add %r to the components option, so that it is drawn as it streams.", draw.name)
        self._previews.pop(call_id, None)
        if (shown := self._components.get(drawing_id(call_id))) and shown.status == "streaming":
            shown.flush()
        if shown and shown.status == "streaming" and _same(shown.message["content"], draw.props):
            shown.finish()
        else:
            self._components.mount(Mount(drawing_id(call_id), draw.name, draw.props), tool)

    def model_failed(self, model: Scope) -> None:
        for call_id in [key for key, preview in self._previews.items() if preview.scope is model]:
            self.call_answered(call_id, "cancelled")

    def call_answered(self, call_id: str, status: str) -> None:
        """Settle a preview that its tool did not confirm."""
        self._previews.pop(call_id, None)
        shown = self._components.get(drawing_id(call_id))
        if not shown or shown.status not in ("streaming", "incomplete"):
            return
        if status == "rejected":
            self._components.remove(shown.id)
        elif shown.status == "streaming" and status == "error":
            shown.mark("failed", shown.problem() or "It was not drawn.")
        elif shown.status == "streaming":
            shown.mark("incomplete")


def _same(shown: Json, checked: Json) -> bool:
    return shown.keys() == checked.keys() and all(encode(shown[key]) == encode(checked[key]) for key in shown)
