"""Nodes as steps, and nested graphs as subagents."""

from collections import Counter

from langgraph.constants import TAG_HIDDEN
from langgraph.errors import GraphBubbleUp, GraphInterrupt

from agui_langgraph.protocol.jsonable import present
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope


class Steps:
    def __init__(self, output: Output) -> None:
        self._output = output
        # A step cannot be open twice, but `Send` runs one node many times at once.
        self._tasks: Counter[tuple[Scope | None, str]] = Counter()
        self._subagents: set[Scope] = set()

    def node_started(self, node: Scope) -> None:
        if node.quiet:
            return
        if node.subagent and node.subagent not in self._subagents:
            self._start_subagent(node.subagent)
        if TAG_HIDDEN not in node.tags:
            self._tasks[node.subagent, node.name] += 1
            if self._tasks[node.subagent, node.name] == 1:
                self._output.emit({"type": "STEP_STARTED", "stepName": node.name, **node.origin()})

    def node_ended(self, node: Scope) -> None:
        if not node.quiet and TAG_HIDDEN not in node.tags:
            self._tasks[node.subagent, node.name] -= 1
            if not self._tasks[node.subagent, node.name]:
                self._output.emit({"type": "STEP_FINISHED", "stepName": node.name, **node.tag()})

    def graph_ended(self, graph: Scope, error: BaseException | None) -> None:
        if graph not in self._subagents:
            return
        if error is None or isinstance(error, GraphBubbleUp):
            outcome = {"type": "suspended" if isinstance(error, GraphInterrupt) else "success"}
            event = {"type": "SUBAGENT_FINISHED", "outcome": outcome}
        elif isinstance(error, Exception):
            event = {
                "type": "SUBAGENT_ERROR",
                "message": self._output.reporter.describe(error),
                "code": "failed",
            }
        else:
            event = {"type": "SUBAGENT_ERROR", "message": "Stopped.", "code": "cancelled"}
        self._output.emit({**event, **graph.origin()})

    def _start_subagent(self, graph: Scope) -> None:
        self._subagents.add(graph)
        outer = graph.parent.subagent if graph.parent else None
        caller = self._output.view.caller(graph.call_id) if graph.call_id else None
        links = present(
            parentSubagentRunId=outer.id if outer in self._subagents and outer else None,
            parentToolCallId=graph.call_id,
            parentMessageId=caller and caller["id"],
        )
        self._output.emit({"type": "SUBAGENT_STARTED", "name": graph.agent, **links, **graph.origin()})
