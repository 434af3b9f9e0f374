"""Tool calls, from their announcement to their result."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import GraphBubbleUp, ParentCommand

from agui_langgraph.convert.calls import is_renamed
from agui_langgraph.convert.content import to_parts
from agui_langgraph.convert.messages import NO_RESULT, NOT_ANSWERED, result_status
from agui_langgraph.protocol.frame_limit import within_frame_limit
from agui_langgraph.protocol.ids import model_call_id, unused_id
from agui_langgraph.protocol.transcript import open_calls
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.translate.drawing import Drawings
from agui_langgraph.translate.edits import Edits
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.translate.state import StateFeed
from agui_langgraph.upstream import copilotkit, inspection, tags

_WITHHELD = "The result is not shown."


@dataclass(slots=True, eq=False)
class OpenCall:
    id: str
    name: str
    agent: str
    # The model call that made it; None if that was in an earlier run.
    scope: Scope | None = None
    provider_executed: bool = False
    unparseable: bool = False
    # The run of its tool, once there is one.
    tool: Scope | None = None
    started: float | None = None
    ended: float | None = None


class Calls:
    def __init__(
        self,
        served: ServedGraph,
        output: Output,
        state: StateFeed,
        drawings: Drawings,
        edits: Edits,
        frontend_tools: Collection[str],
        rejected: Collection[str],
    ) -> None:
        self._served = served
        self._output = output
        self._state = state
        self._drawings = drawings
        self._edits = edits
        self._frontend_tools = frontend_tools
        self._rejected = rejected
        # By the model's id, which parallel agents can share.
        self._open: dict[str, list[OpenCall]] = {}
        for call in open_calls(output.view.messages()):
            self.reopen(call["id"])
        # The calls whose tools started, and those that the graph answered, with or without a tool.
        self._started: set[str] = set()
        self._answered: set[str] = set()
        self._tool_starts: dict[Scope, float] = {}
        # Middleware may still redact a result, so it waits for its node to end or to go on to other work.
        self._held: dict[Scope | None, list[tuple[ToolMessage, Scope]]] = {}

    def started(self) -> frozenset[str]:
        return frozenset(self._started)

    def rejected(self) -> tuple[str, ...]:
        """The calls that the user turned down, and that are still open."""
        return tuple(call.id for call in self._unanswered() if call.id in self._rejected)

    def was_run(self, wire_id: str) -> bool:
        return wire_id in self._started or wire_id in self._answered

    def has_effect(self, wire_id: str) -> bool:
        """Whether the call was run, or the browser is to run it."""
        waiting = self._open.get(model_call_id(wire_id), ())
        return self.was_run(wire_id) or any(c.id == wire_id and self._is_for_browser(c) for c in waiting)

    def reopen(self, wire_id: str) -> None:
        """Await a result for a call that is on screen."""
        if call := self._output.view.call(wire_id):
            agent = call.get("metadata", {}).get("agentId", self._served.name)
            self._add(OpenCall(wire_id, call["function"]["name"], agent))

    def forget(self, wire_ids: Collection[str]) -> None:
        for wire_id in wire_ids:
            key = model_call_id(wire_id)
            if others := [call for call in self._open.pop(key, ()) if call.id != wire_id]:
                self._open[key] = others

    def announce(
        self, scope: Scope, message_id: str, call_id: str, name: str, *, provider_executed: bool = False
    ) -> str:
        """Returns the id that the call is shown under."""
        emit = self._output.emit
        wire_id = unused_id(call_id, self._output.view.call_ids())
        self._add(OpenCall(wire_id, name, scope.agent, scope, provider_executed))
        if not provider_executed and (rules := copilotkit.predicted_state(scope.metadata, name)):
            emit({"type": "CUSTOM", "name": "PredictState", "value": rules}, scope)
            self._state.await_prediction(rules)
        emit(
            {
                "type": "TOOL_CALL_START",
                "toolCallId": wire_id,
                "toolCallName": name,
                "parentMessageId": message_id,
            },
            scope,
            providerExecuted=provider_executed or None,
        )
        if not provider_executed:
            self._drawings.call_started(wire_id, name, scope)
        return wire_id

    def add_arguments(self, wire_id: str, delta: str) -> None:
        self._output.emit({"type": "TOOL_CALL_ARGS", "toolCallId": wire_id, "delta": delta})
        self._drawings.add_arguments(wire_id, delta)

    def note_unparseable(self, message: AIMessage) -> None:
        for invalid in message.invalid_tool_calls:
            for call in self._open.get(str(invalid["id"]), ()):
                call.unparseable = True

    def tool_started(self, tool: Scope, arguments: Any) -> None:
        self._release_before_node_ends(tool)
        self._tool_starts[tool] = time.monotonic()
        # Only ToolNode says which call this is.
        if call_id := tags.tool_call_id(tool.metadata):
            call = self._find(call_id, tool)
        else:
            waiting = [c for c in self._unanswered() if c.name == tool.name and not c.tool]
            call = _made_by_own_agent(waiting, tool) or next(iter(waiting), None)
        # Helpers that a tool calls inherit its call's id.
        if call and call.id != tool.call_id:
            tool.call_id, call.tool, call.started = call.id, tool, self._tool_starts[tool]
            self._started.add(call.id)
            if not tool.hidden:
                self._edits.tool_started(call.id, tool.name, arguments)

    def tool_ended(self, tool: Scope, results: list[ToolMessage]) -> None:
        started = self._tool_starts.pop(tool)
        for call_id in {tool.call_id, *(result.tool_call_id for result in results)}:
            if call := self._find(call_id, tool):
                call.tool, call.started, call.ended = tool, call.started or started, time.monotonic()
        if not tool.is_silent:
            self._held.setdefault(tool.node, []).extend((result, tool) for result in results)
            if any(other.node is tool.node for other in self._tool_starts):
                self._release_before_node_ends(tool)

    def node_ended(self, node: Scope) -> None:
        self.release(node)
        if isinstance(node.error, ParentCommand):
            # A handoff need not leave a result, and the agent that it leaves will not give one later.
            for call in self._unanswered():
                if call.tool and call.tool.node is node:
                    self._close(call, node)

    def release(self, node: Scope | None) -> None:
        for result, tool in self._held.pop(node, ()):
            self.answer(result, tool)

    def answer(self, result: ToolMessage, scope: Scope) -> None:
        if self._output.is_known(result.id):
            return
        self._output.pass_over(result.id)
        # There is no call if it was hidden, or is answered already.
        if not (call := self._find(result.tool_call_id, scope) or self._find_renamed(result)):
            return
        if result.name in self._served.settings.hide and result.name != call.name:
            return  # a hidden call with the same id as another agent's
        if not call.provider_executed:
            self._answered.add(call.id)
        result = self._edits.own_result(call.id, result)
        if scope.hidden or tags.is_unrendered_id(result.id):
            self._output.reword(result.id, _WITHHELD)
            result = result.model_copy(update={"content": _WITHHELD})
        self._send_result(call, result, scope)

    def abandon_all(self, graph: Scope) -> None:
        """The graph failed or was stopped, so its open calls get no result. The root's are all of them."""
        for call in self._unanswered():
            if graph.parent is None or (call.scope and call.scope.subagent is graph):
                self._close(call, graph, is_cut_short=True)

    def close_all(self, root: Scope) -> None:
        """The turn is over, so no card may go on waiting, unless it is for the browser."""
        for call in self._unanswered():
            if call.unparseable or not self._is_for_browser(call):
                self._close(call, root)

    def _release_before_node_ends(self, tool: Scope) -> None:
        """A quick result need not wait for a slow one, unless code around their `ToolNode` may redact it."""
        if tool.node in self._held:
            nodes = tags.nodes_in_path(tool.task)
            if not tags.tool_call_id(tool.metadata) or inspection.is_plain_tool_node(
                self._served.graph, nodes
            ):
                self.release(tool.node)

    def _is_for_browser(self, call: OpenCall) -> bool:
        # An agent inside a tool that can take the browser's result has paused the graph to wait for it.
        is_answerable = not (call.tool or (call.scope and call.scope.in_tool))
        return is_answerable and call.name in self._frontend_tools

    def _close(self, call: OpenCall, scope: Scope, *, is_cut_short: bool = False) -> None:
        """Give a result to a call that the graph leaves without one."""
        error = call.tool.error if call.tool else None
        has_failed = isinstance(error, Exception) and not isinstance(error, GraphBubbleUp)
        # A call that a node announces by hand only reports work that the node does itself.
        is_done = call.tool or (call.scope and call.scope.kind == "speaker")
        if call.unparseable or has_failed:
            text = "The arguments were not valid JSON." if call.unparseable else "The tool failed."
        elif is_cut_short:
            text = NO_RESULT
        else:
            text = "" if is_done else NOT_ANSWERED
        status: Any = "error" if text else "success"
        self._send_result(call, ToolMessage(text, tool_call_id=call.id, name=call.name, status=status), scope)

    def _send_result(self, call: OpenCall, result: ToolMessage, scope: Scope) -> None:
        output, status = self._output, result_status(result)
        # A graph that asks by hand tells its model of a refusal in an ordinary result.
        if status == "success" and call.id in self._rejected:
            status = "rejected"
        self.forget([call.id])
        self._drawings.call_answered(call.id, status)
        failure = (
            output.reporter.describe(result, call.tool.error if call.tool else None)
            if status == "error"
            else None
        )
        content = failure or output.without_exception(result) or to_parts(result)
        [fitted] = within_frame_limit([{"role": "tool", "content": content}])
        message_id = str(uuid4() if not result.id or output.view.has(result.id) else result.id)
        output.alias(result.id, message_id)
        scope.record(message_id)
        output.emit(
            {
                "type": "TOOL_CALL_RESULT",
                "messageId": message_id,
                "toolCallId": call.id,
                "content": fitted["content"],
                "role": "tool",
            },
            call.scope or scope,
            agentId=call.agent,
            status=status,
            durationMs=round((call.ended - call.started) * 1000) if call.started and call.ended else None,
            providerExecuted=call.provider_executed or None,
        )

    def _add(self, call: OpenCall) -> None:
        self._open.setdefault(model_call_id(call.id), []).append(call)

    def _unanswered(self) -> list[OpenCall]:
        return [call for calls in self._open.values() for call in calls]

    def _find(self, call_id: str | None, scope: Scope) -> OpenCall | None:
        calls = self._open.get(model_call_id(call_id or ""), [])
        return _made_by_own_agent(calls, scope) or next(reversed(calls), None)

    def _find_renamed(self, result: ToolMessage) -> OpenCall | None:
        """Match a result whose call id was empty or repeated.

        We gave such calls new ids, but a node that adds up the model's chunks itself still has the old ones.
        """
        return next((c for c in self._unanswered() if c.name == result.name and is_renamed(c.id)), None)


def _made_by_own_agent(calls: list[OpenCall], scope: Scope) -> OpenCall | None:
    return next((call for call in calls if call.scope and call.scope.subagent is scope.subagent), None)
