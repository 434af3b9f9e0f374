"""Nodes as steps, and nested graphs as subagents."""

from collections import Counter

from langgraph.errors import GraphBubbleUp, GraphInterrupt

from agui_langgraph.protocol.events import SubagentStarted
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.upstream import tags


class Steps:
    def __init__(self, output: Output) -> None:
        self._output = output
        # A step cannot be open twice, but `Send` runs one node many times at once.
        self._tasks: Counter[tuple[Scope | None, str]] = Counter()

    def node_started(self, node: Scope) -> None:
        if node.is_silent:
            return
        if node.subagent and node.subagent.id not in self._output.view.open.subagents:
            self._start_subagent(node.subagent)
        if not tags.is_plumbing(node.tags):
            self._tasks[node.subagent, node.name] += 1
            if self._tasks[node.subagent, node.name] == 1:
                self._output.emit({"type": "STEP_STARTED", "stepName": node.name}, node)

    def node_ended(self, node: Scope) -> None:
        if not node.is_silent and not tags.is_plumbing(node.tags):
            self._tasks[node.subagent, node.name] -= 1
            if not self._tasks[node.subagent, node.name]:
                self._output.emit({"type": "STEP_FINISHED", "stepName": node.name}, node)

    def graph_ended(self, graph: Scope, error: BaseException | None) -> None:
        emit = self._output.emit
        if graph.id not in self._output.view.open.subagents:
            return
        if error is None or isinstance(error, GraphBubbleUp):
            outcome = {"type": "suspended" if isinstance(error, GraphInterrupt) else "success"}
            emit({"type": "SUBAGENT_FINISHED", "outcome": outcome}, graph)
        elif isinstance(error, Exception):
            message = self._output.reporter.describe(error)
            emit({"type": "SUBAGENT_ERROR", "message": message, "code": "failed"}, graph)
        else:
            emit({"type": "SUBAGENT_ERROR", "message": "Stopped.", "code": "cancelled"}, graph)

    def _start_subagent(self, graph: Scope) -> None:
        event: SubagentStarted = {"type": "SUBAGENT_STARTED", "subagentRunId": graph.id, "name": graph.agent}
        if outer := self._output.subagent_around(graph):
            event["parentSubagentRunId"] = outer
        if graph.call_id:
            event["parentToolCallId"] = graph.call_id
            if caller := self._output.view.caller(graph.call_id):
                event["parentMessageId"] = caller["id"]
        self._output.emit(event, graph)
