"""Follows `ui` calls, and the starts and ends of runs, to the components and rollbacks that they cause."""

from collections.abc import Callable

from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.translate.attempts import Attempts
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.drawing import Drawings
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.rollback import Rollback
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.ui.changes import Change, Draw, Mount, Notice, Retract, Update


class UiChanges:
    def __init__(
        self,
        served: ServedGraph,
        output: Output,
        calls: Calls,
        drawings: Drawings,
        silence: Callable[[str], None],
    ) -> None:
        self.attempts = Attempts(checkpointed=served.checkpointer is not None)
        self._drawings = drawings
        self._components = drawings.components
        self._rollback = Rollback(output, calls, self._components, silence)

    def apply(self, change: Change, scope: Scope) -> None:
        match change:
            case Update():
                self._components.update(change, scope)
            case Mount():
                self._components.mount(change, scope)
            case Notice():
                self._components.notify(change, scope)
            case Draw():
                self._drawings.confirm(change, scope)
            case Retract():
                self._rollback.request(change, scope)

    def scope_started(self, scope: Scope) -> None:
        if abandoned := self.attempts.started(scope):
            self._rollback.abandon(abandoned, root=[*scope.lineage()][-1])

    def scope_ended(self, scope: Scope, error: BaseException | None) -> None:
        self.attempts.ended(scope, error)
        self._components.scope_ended(scope, error)
        if error and scope.kind == "chat_model":
            self._drawings.model_failed(scope)

    def close(self) -> None:
        self._components.close()
        self._rollback.close()
