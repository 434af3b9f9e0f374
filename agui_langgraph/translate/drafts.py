"""What a task showed in an earlier run of the turn. If the task runs again, its new work takes that place.

A task runs again from its start after a pause, a failure, or a crash that lost its writes. Which tasks will
is not known beforehand, so everything that the root has not stored counts as a draft. A task that never runs
again takes nothing back.
"""

from collections.abc import Container, Mapping
from hashlib import blake2b

from agui_langgraph.protocol.ids import reasoning_id, reply_id
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.rollback import RETRIED, Rollback
from agui_langgraph.translate.scopes import Scope, Scopes
from agui_langgraph.upstream import tags


class Drafts:
    def __init__(
        self, output: Output, scopes: Scopes, rollback: Rollback, earlier: Mapping[str, str]
    ) -> None:
        self._view = output.view
        self._scopes = scopes
        self._rollback = rollback
        # By the id that it is shown under, the task of each draft from an earlier run.
        self._earlier = dict(earlier)
        self._task_names: dict[str, str] = {}

    def replying(self, scope: Scope) -> None:
        """This run is about to show a reply."""
        self._take_back(scope, "assistant", "reasoning")

    def scope_ended(self, scope: Scope) -> None:
        """Components go only when their task is done, since it may mount them again where they stand."""
        if self._earlier and scope.parent and not scope.error and scope.task != scope.parent.task:
            self._take_back(scope, "activity")

    def all(self, stored: Container[str], unnamed_components: Container[str]) -> dict[str, str]:
        """For the turn's next run. A component that the graph gave an id is no draft: it may be older."""
        drafts = dict(self._earlier)
        for key, maker in self._scopes.root.made.items():
            is_reply = maker.kind in ("chat_model", "speaker")
            if key in unnamed_components or (
                is_reply and reply_id(key) not in stored and self._is_reply(key)
            ):
                drafts[reply_id(key)] = self._task_name(maker)
        return {key: task for key, task in drafts.items() if key not in stored}

    def _is_reply(self, key: str) -> bool:
        return (self._view.message(key) or {}).get("role") in ("assistant", "reasoning")

    def _take_back(self, scope: Scope, *roles: str) -> None:
        task = self._task_name(scope) if self._earlier else None
        for key in [key for key, its_task in self._earlier.items() if its_task == task]:
            message = self._view.message(key) or self._view.message(reasoning_id(key))
            if message and message["role"] in roles:
                del self._earlier[key]
                if key not in self._scopes.root.made:
                    self._rollback.take_back(key, RETRIED)

    def _task_name(self, scope: Scope) -> str:
        """Names the task that a run is in. Unlike its id, this holds when a nested graph starts afresh."""
        if scope.task not in self._task_names:
            places = {outer.task: tags.task_place(outer.metadata) for outer in scope.lineage() if outer.task}
            digest = blake2b(repr(list(places.values())).encode(), digest_size=6)
            self._task_names[scope.task] = digest.hexdigest()
        return self._task_names[scope.task]
