"""Follows `ui` calls, and the starts and ends of runs, to the components and rollbacks that they cause."""

from agui_langgraph.protocol.jsonable import jsonable
from agui_langgraph.translate.components import Components
from agui_langgraph.translate.drawing import Drawings
from agui_langgraph.translate.rollback import Rollback
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.ui.changes import Change, Draw, Mount, Notice, Retract, Update, task_prefix
from agui_langgraph.upstream.ui_messages import Deleted, Pushed


class UiChanges:
    def __init__(self, components: Components, drawings: Drawings, rollback: Rollback) -> None:
        self._components = components
        self._drawings = drawings
        self._rollback = rollback
        # The components that get another id if their task runs again, or may.
        self.unnamed: set[str] = set()

    def apply(self, change: Change | Pushed | Deleted, scope: Scope) -> None:
        match change:
            case Retract():
                self._rollback.request(change, scope)
            case _ if scope.hidden:
                return
            case Update():
                self._components.update(change, scope)
            case Mount():
                self._components.mount(change, scope)
                if change.id.startswith(task_prefix(scope.metadata)):
                    self.unnamed.add(change.id)
            case Notice():
                self._components.notify(change, scope)
            case Draw():
                self._drawings.confirm(change, scope)
            case Pushed():
                self._push(change, scope)
            case Deleted() if shown := self._components.get(change.id):
                self._components.remove(shown.id)

    def scope_ended(self, scope: Scope, error: BaseException | None) -> None:
        self._components.scope_ended(scope, error)
        if error and scope.kind == "chat_model":
            self._drawings.model_failed(scope)

    def _push(self, pushed: Pushed, scope: Scope) -> None:
        props = jsonable(pushed.props)
        props = props if isinstance(props, dict) else {"value": props}
        if pushed.merges and (old := self._components.get(pushed.id)):
            props = old.message["content"] | props
        # Names that start with `agui.` are the library's own activities.
        self._components.mount(Mount(pushed.id, pushed.name.removeprefix("agui."), props), scope)
        if shown := self._components.get(pushed.id):
            shown.finish()
            self.unnamed.add(shown.id)
