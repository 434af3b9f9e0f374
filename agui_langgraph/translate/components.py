"""The thread's tree of components, and the scopes that are still writing them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from langgraph.errors import GraphBubbleUp
from pydantic import BaseModel

from agui_langgraph.protocol.jsonable import Json, jsonable, present
from agui_langgraph.protocol.patches import patched, pointer
from agui_langgraph.protocol.transcript import REMOVED
from agui_langgraph.translate.activity import Activity, CallLater
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.ui.changes import Edit, Fail, Mount, Notice, Unmount, Update

_NOWHERE = object()


@dataclass(slots=True, eq=False)
class _Entry:
    activity: Activity
    parent: str | None
    # Both None if it is from an earlier run.
    mount: Mount | None = None
    maker: Scope | None = None
    # What another scope had mounted under this id, and its message then.
    replaced: "tuple[_Entry, Json] | None" = None
    # The scope whose end finishes it.
    writer: Scope | None = None
    # What its handle has done since the mount, and from where, so that a failed attempt's part can be undone.
    steps: list[tuple[Scope, Edit | Fail]] = field(default_factory=list)
    # After that, the handle still knows the paths that the attempt added, which lead nowhere.
    has_lost_paths: bool = False


class Components:
    def __init__(
        self, output: Output, declared: Mapping[str, type[BaseModel]], call_later: CallLater | None
    ) -> None:
        self._call_later = call_later
        self.declared = declared
        self._output = output
        self._entries: dict[str, _Entry] = {}
        self._children: dict[str | None, dict[str, None]] = defaultdict(dict)
        self._written_by: dict[Scope, dict[str, _Entry]] = defaultdict(dict)
        self._removed: set[str] = set()
        # By `_edits_key`, each scope that has edited a component which it did not mount.
        self._edited: dict[str, tuple[_Entry, Scope]] = {}
        for message in output.view.messages():
            if message["role"] == "activity" and not message["activityType"].startswith("agui."):
                self._adopt(message)

    def get(self, component_id: str) -> Activity | None:
        entry = self._entries.get(self._shown_id(component_id))
        return entry.activity if entry else None

    def mount(self, mount: Mount, scope: Scope, *, preview_of: str | None = None) -> None:
        """A preview of a tool call's arguments is left unfinished, for the tool to confirm."""
        shown_id, parent = self._shown_id(mount.id), mount.parent and self._shown_id(mount.parent)
        if parent in self._removed:
            self.remove(shown_id)
            return
        refusal = self._refusal(mount, shown_id, parent)
        entry = _Entry(self._activity(shown_id, mount.name), None if refusal else parent, mount, scope)
        if (old := self._entries.get(shown_id)) and old.maker is not scope:
            old.activity.flush()
            entry.replaced = old, dict(old.activity.message)
        elif old:
            entry.replaced = old.replaced
        self._forget(shown_id)
        self._add(entry)
        if not preview_of:
            self._write(entry, scope)
        scope.record(shown_id)
        call_id = preview_of or scope.call_id
        metadata = present(agentId=scope.agent, parentId=entry.parent, toolCallId=call_id, status="streaming")
        entry.activity.show(mount.props, metadata, scope, refusal)

    def update(self, update: Update, scope: Scope) -> None:
        entry = self._entries.get(self._shown_id(update.mount.id))
        if not entry or entry.mount is not update.mount:
            return
        activity, step = entry.activity, update.step
        if isinstance(step, Unmount):
            self.remove(activity.id)
        elif activity.status not in ("failed", "superseded"):
            entry.steps.append((scope, step))
            if scope is not entry.maker and (key := _edits_key(activity.id, scope)) not in self._edited:
                self._edited[key] = entry, scope
                scope.record(key)
            if isinstance(step, Fail):
                activity.mark("failed", step.reason)
            elif not entry.has_lost_paths or _fits(step, activity.message["content"]):
                self._edit(entry, step, scope)

    def undo(self, keys: Iterable[str]) -> None:
        """Take back the edits among these things that a failed attempt made. Others' edits stay."""
        editors: dict[_Entry, set[Scope]] = defaultdict(set)
        for entry, scope in (self._edited.pop(key) for key in keys if key in self._edited):
            editors[entry].add(scope)
        for entry, scopes in editors.items():
            if self._is_shown(entry) and entry.activity.status != "superseded":
                entry.steps = [(scope, step) for scope, step in entry.steps if scope not in scopes]
                entry.has_lost_paths = True
                self._show_again(entry)

    def notify(self, notice: Notice, scope: Scope) -> None:
        call = {"toolCallId": scope.call_id} if scope.call_id and notice.name == "agui.progress" else {}
        self._output.emit({"type": "CUSTOM", "name": notice.name, "value": notice.value | call}, scope)

    def remove(self, shown_id: str) -> None:
        doomed = [shown_id]
        for component_id in doomed:
            doomed += self._children[component_id]
        for component_id in reversed(doomed):
            self._removed.add(component_id)
            if entry := self._forget(component_id):
                self._output.remove(entry.activity.message)

    def restore(self, shown_id: str) -> bool:
        """Put back the component that a failed attempt replaced with this one, if there was one."""
        replaced = self._entries[shown_id].replaced
        while replaced and (maker := replaced[0].maker) and any(s.error for s in maker.lineage()):
            replaced = replaced[0].replaced
        if not replaced:
            return False
        old, message = replaced
        if old.parent and (old.parent not in self._entries or self._is_within(old.parent, shown_id)):
            return False
        self._forget(shown_id)
        self._add(old)
        old.activity.show(message["content"], message["metadata"], old.maker)
        return True

    def scope_ended(self, scope: Scope, error: BaseException | None) -> None:
        is_cut_short = error and not isinstance(error, GraphBubbleUp)
        for entry in self._written_by.pop(scope, {}).values():
            if entry.writer is not scope or not self._is_shown(entry) or entry.activity.status != "streaming":
                continue
            if is_cut_short:
                entry.activity.mark("incomplete")
            elif scope.parent and scope.kind != "tool" and not scope.is_node:
                # A helper's caller may go on with it.
                self._write(entry, scope.parent)
            else:
                entry.activity.finish()

    def close(self) -> None:
        for entry in self._entries.values():
            if entry.activity.status == "streaming":
                entry.activity.mark("incomplete")

    def _show_again(self, entry: _Entry) -> None:
        assert entry.mount
        activity, props, failure = entry.activity, jsonable(entry.mount.props), None
        for _, step in entry.steps:
            if isinstance(step, Fail):
                failure = step.reason
            elif _fits(step, props):
                props = _with_edit(props, step)
        activity.discard_held_text()
        metadata = present(**activity.message["metadata"] | {"status": "streaming", "reason": None})
        activity.show(props, metadata, entry.maker, failure)
        if not entry.writer or entry.writer.ended:
            activity.finish()

    def _edit(self, entry: _Entry, edit: Edit, scope: Scope) -> None:
        if entry.activity.status != "streaming":
            self._write(entry, scope)
            entry.activity.mark("streaming")
        entry.activity.edit(edit)

    def _write(self, entry: _Entry, scope: Scope) -> None:
        entry.writer = scope
        self._written_by[scope][entry.activity.id] = entry

    def _is_shown(self, entry: _Entry) -> bool:
        return self._entries.get(entry.activity.id) is entry

    def _shown_id(self, component_id: str) -> str:
        """An activity would take the place of any message with its id."""
        while component_id not in self._entries and (message := self._output.view.message(component_id)):
            if message.get("activityType") == REMOVED and component_id in self._removed:
                break
            component_id += "~ui"
        return component_id

    def _refusal(self, mount: Mount, shown_id: str, parent: str | None) -> str | None:
        if self.declared and mount.name not in self.declared:
            return f"{mount.name!r} is not in the components option."
        if parent and parent not in self._entries:
            return f"Its parent {mount.parent!r} is not mounted."
        if shown_id in self._entries and self._is_within(parent, shown_id):
            return f"It cannot be inside {mount.parent!r}, which is inside it."
        return None

    def _is_within(self, component_id: str | None, ancestor: str) -> bool:
        while component_id in self._entries and component_id and component_id != ancestor:
            component_id = self._entries[component_id].parent
        return component_id == ancestor

    def _activity(self, shown_id: str, name: str) -> Activity:
        return Activity(self._output, shown_id, name, self.declared.get(name), self._call_later)

    def _adopt(self, message: Json) -> None:
        activity = self._activity(message["id"], message["activityType"])
        self._add(_Entry(activity, message["metadata"].get("parentId")))

    def _add(self, entry: _Entry) -> None:
        self._entries[entry.activity.id] = entry
        self._children[entry.parent][entry.activity.id] = None
        self._removed.discard(entry.activity.id)

    def _forget(self, shown_id: str) -> _Entry | None:
        if entry := self._entries.pop(shown_id, None):
            del self._children[entry.parent][shown_id]
            entry.activity.discard_held_text()
        return entry


def _edits_key(shown_id: str, scope: Scope) -> str:
    """Stands for a scope's edits among the things that it has made."""
    return f"{shown_id}/edits/{scope.id}"


def _fits(edit: Edit, props: Json) -> bool:
    """Whether the edit's path leads somewhere in these props."""
    if not edit.path:
        return True
    holder_path, _, key = edit.path.rpartition("/")
    if edit.op == "add":
        return isinstance(pointer(holder_path).resolve(props, None), list if key == "-" else dict)
    target = pointer(edit.path).resolve(props, _NOWHERE)
    return isinstance(target, str) if edit.op == "extend" else target is not _NOWHERE


def _with_edit(props: Json, edit: Edit) -> Json:
    if edit.op == "extend":
        edit = Edit("replace", edit.path, pointer(edit.path).resolve(props) + edit.value)
    edited: Json = patched(props, [{"op": edit.op, "path": edit.path, "value": jsonable(edit.value)}])
    return edited
