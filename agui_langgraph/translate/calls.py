"""Tool calls, from their announcement to their result."""

import time
from dataclasses import dataclass
from uuid import uuid4

from langchain_core.messages import AIMessage, ToolMessage

from agui_langgraph.convert.content import to_parts
from agui_langgraph.convert.messages import NO_RESULT, result_status
from agui_langgraph.protocol.frame_limit import within_frame_limit
from agui_langgraph.protocol.ids import model_call_id, unused_id
from agui_langgraph.protocol.jsonable import present
from agui_langgraph.protocol.transcript import open_calls
from agui_langgraph.translate.drawing import Drawings
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.translate.state import StateFeed
from agui_langgraph.upstream import copilotkit


@dataclass(slots=True, eq=False)
class OpenCall:
    id: str
    name: str
    agent: str
    # The model call that made it; None if that was in an earlier run.
    scope: Scope | None = None
    started: float | None = None
    ended: float | None = None
    error: BaseException | None = None
    unparseable: bool = False
    provider_executed: bool = False


class Calls:
    def __init__(self, output: Output, state: StateFeed, drawings: Drawings, default_agent: str) -> None:
        self._output = output
        self._state = state
        self._drawings = drawings
        self._default_agent = default_agent
        shown = output.view.messages()
        self._taken = {call["id"] for message in shown for call in message.get("toolCalls", ())}
        # By the model's id, which parallel agents can share.
        self._open: dict[str, list[OpenCall]] = {}
        for call in open_calls(shown):
            self.reopen(call["id"])
        self.started: set[str] = set()
        self._tool_starts: dict[Scope, float] = {}
        # Middleware may still redact a result, so it waits for its node to end or to go on to other work.
        self._held: dict[Scope | None, list[tuple[ToolMessage, Scope]]] = {}

    def unanswered(self) -> list[OpenCall]:
        return [call for calls in self._open.values() for call in calls]

    def reopen(self, wire_id: str) -> None:
        """Await a result for a call that is on screen."""
        for call in (self._output.view.caller(wire_id) or {}).get("toolCalls", ()):
            if call["id"] == wire_id:
                agent = call.get("metadata", {}).get("agentId", self._default_agent)
                opened = OpenCall(wire_id, call["function"]["name"], agent)
                self._open.setdefault(model_call_id(wire_id), []).append(opened)

    def announce(
        self, scope: Scope, message_id: str, call_id: str, name: str, *, provider_executed: bool = False
    ) -> str:
        wire_id = unused_id(call_id, self._taken)
        self._taken.add(wire_id)
        self._open.setdefault(model_call_id(wire_id), []).append(
            OpenCall(wire_id, name, scope.agent, scope, provider_executed=provider_executed)
        )
        if not provider_executed and (rules := copilotkit.predicted_state(scope.metadata, name)):
            self._output.emit({"type": "CUSTOM", "name": "PredictState", "value": rules, **scope.origin()})
            self._state.await_prediction(rules)
        fields = {"toolCallId": wire_id, "toolCallName": name, "parentMessageId": message_id}
        self._output.emit(
            {"type": "TOOL_CALL_START", **fields}, scope, providerExecuted=provider_executed or None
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

    def tool_started(self, tool: Scope) -> None:
        self.release(tool.node)
        self._tool_starts[tool] = time.monotonic()
        call = self._find(tool.metadata.get("lc_tool_call_id"), tool)
        if "lc_tool_call_id" not in tool.metadata:  # only ToolNode says which call this is
            call = next((c for c in self.unanswered() if c.name == tool.name and not c.started), None)
        # Helpers that a tool calls inherit its call's id.
        if call and call.id != tool.call_id:
            tool.call_id, call.started = call.id, self._tool_starts[tool]
            self.started.add(call.id)

    def tool_ended(self, tool: Scope, results: list[ToolMessage], error: BaseException | None) -> None:
        started = self._tool_starts.pop(tool)
        for call_id in {tool.metadata.get("lc_tool_call_id"), *(result.tool_call_id for result in results)}:
            if call := self._find(call_id, tool):
                call.started, call.ended, call.error = call.started or started, time.monotonic(), error
        if not tool.quiet:
            self._held.setdefault(tool.node, []).extend((result, tool) for result in results)
            if any(other.node is tool.node for other in self._tool_starts):
                self.release(tool.node)

    def release(self, node: Scope | None) -> None:
        for result, tool in self._held.pop(node, ()):
            self.answer(result, tool)

    def answer(self, result: ToolMessage, scope: Scope) -> None:
        if str(result.id) in self._output.handled:
            return
        self._output.handled.add(str(result.id))
        # There is no call if it was hidden, or is answered already.
        if call := self._find(result.tool_call_id, scope):
            self._send_result(call, result, scope)

    def abandon(self, call: OpenCall, scope: Scope) -> None:
        """Give a result to a call that will get none, so that no card waits for ever."""
        text = "The tool failed." if isinstance(call.error, Exception) else NO_RESULT
        text = "The arguments were not valid JSON." if call.unparseable else text
        self._send_result(
            call, ToolMessage(text, tool_call_id=call.id, name=call.name, status="error"), scope
        )

    def forget(self, call: OpenCall) -> None:
        self._open[model_call_id(call.id)].remove(call)

    def _send_result(self, call: OpenCall, result: ToolMessage, scope: Scope) -> None:
        self.forget(call)
        status = result_status(result)
        self._drawings.call_answered(call.id, status)
        failure = self._output.reporter.describe(result, call.error) if status == "error" else None
        content = failure or self._output.reworded(result) or to_parts(result)
        [fitted] = within_frame_limit([{"role": "tool", "content": content}])
        message_id = str(uuid4() if not result.id or self._output.view.message(result.id) else result.id)
        self._output.alias(result.id, message_id)
        owner = call.scope or scope
        duration = round((call.ended - call.started) * 1000) if call.started and call.ended else None
        scope.record(message_id)
        self._output.emit(
            {
                "type": "TOOL_CALL_RESULT",
                "messageId": message_id,
                "toolCallId": call.id,
                "content": fitted["content"],
                "role": "tool",
                **owner.tag(),
                "metadata": present(
                    agentId=call.agent,
                    status=status,
                    durationMs=duration,
                    providerExecuted=call.provider_executed or None,
                ),
            }
        )

    def _find(self, call_id: str | None, scope: Scope) -> OpenCall | None:
        candidates = self._open.get(model_call_id(call_id or ""))
        if not candidates:
            return None
        return next((c for c in candidates if c.scope and c.scope.subagent is scope.subagent), candidates[-1])
