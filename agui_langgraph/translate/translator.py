"""Follows each LangChain event to the part that turns it into AG-UI events."""

from __future__ import annotations

from asyncio import CancelledError
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ag_ui.core import TokenUsage, token_usage_from_langchain_metadata
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.constants import START
from langgraph.errors import GraphBubbleUp, ParentCommand

from agui_langgraph.convert.messages import stored_messages
from agui_langgraph.convert.returned import messages_in
from agui_langgraph.protocol.errors import Reporter
from agui_langgraph.protocol.events import Event
from agui_langgraph.protocol.jsonable import Json, jsonable
from agui_langgraph.protocol.result import Presentation, RunResult
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.visibility import NOTHING, Visibility, visibility_of_run
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.components import Components
from agui_langgraph.translate.drawing import Drawings
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.replies import ReplyStream
from agui_langgraph.translate.returned import Returned
from agui_langgraph.translate.scopes import Scope, Scopes
from agui_langgraph.translate.state import StateFeed
from agui_langgraph.translate.steps import Steps
from agui_langgraph.translate.ui_changes import UiChanges
from agui_langgraph.ui.changes import Change
from agui_langgraph.upstream import copilotkit

if TYPE_CHECKING:
    from langchain_core.runnables.schema import StreamEvent

# What `astream_events` must be given for the root's chunks to have the shape read here.
STREAM_OPTIONS: Json = {"stream_mode": ["updates", "values", "custom", "checkpoints"], "subgraphs": True}


class Translator:
    def __init__(
        self,
        served: ServedGraph,
        output: Output | None = None,
        mark_for: Callable[[str], Json] | None = None,
        *,
        shown: Iterable[Json] = (),
        state: Json | None = None,
        presentation: Presentation | None = None,
        known_ids: Iterable[str] = (),
        answers: Iterable[Any] = (),
        reporter: Reporter | None = None,
        is_structured: Callable[[str], bool] = lambda run_id: False,
        send: Callable[[Any], None] = lambda event: None,
        on_step: Callable[[], None] = lambda: None,
        frontend_tools: Collection[str] | None = None,
        call_later: Callable[..., Any] | None = None,
    ) -> None:
        reporter = reporter or Reporter(served.settings.format_error)
        output = output or Output(Transcript(shown, state), presentation or Presentation(), reporter, send)
        output.handled.update(known_ids)
        self.view = output.view
        self._on_step = on_step
        self._checkpoint_id: str | None = None
        self.state = StateFeed(output, served.visible)
        drawings = Drawings(output, Components(output, served.settings.components))
        self.calls = Calls(output, self.state, drawings, served.name)
        # The root graph's latest state, and the ids of the interrupts it raised (none for a breakpoint).
        self.values: Any = None
        self.interrupts: set[str] | None = None
        # Whether any node has started.
        self.has_begun = False
        self.usage: list[TokenUsage] = []
        self._served = served
        self._output = output
        self._mark_for = mark_for or (lambda run_id: {"structured": is_structured(run_id)})
        self._scopes = Scopes(served.name, served.settings.agent_id)
        self._steps = Steps(output)
        self._returned = Returned(output, self.calls)
        self._ui_changes = UiChanges(served, output, self.calls, drawings, self._silence)
        self._replies: dict[str, ReplyStream] = {}
        self._subagents: dict[str, Scope] = {}

    def feed(self, event: StreamEvent) -> None:
        name, run_id, data = event["event"], event["run_id"], event["data"]
        if name == "on_chat_model_stream":
            if reply := self._replies.get(run_id):
                reply.add(data["chunk"])
        elif name == "on_chain_stream":
            if run_id == self._scopes.root.id:
                self._root_chunk(*data["chunk"])
        elif name == "on_custom_event":
            self._custom(event["name"], data, self._scopes.enclosing(event))
        elif name.endswith("_start"):
            self._start(self._scopes.start(event, name[3:-6]))
        elif name.endswith(("_end", "_error")) and (scope := self._scopes.get(run_id)):
            self._end(scope, data.get("error"), data.get("output"), data.get("input"))

    def close(self, error: BaseException | None) -> None:
        """End all that is still open. Cancelled runs, and nodes that time out, send no end event."""
        root = self._scopes.root
        self._end_children(root, error)
        for call in self.calls.unanswered():
            if call.unparseable or error:
                self.calls.abandon(call, root)
        self._ui_changes.close()

    def settle(self, values: Json, messages: list[BaseMessage], *, is_complete: bool) -> None:
        """Catch up with the checkpoint that the run ended on."""
        root, output = self._scopes.root, self._output
        self.state.finish(values)
        self._returned.adopt(messages, root)
        if is_complete and self.interrupts is None:
            # A node that paused ran again from its start, and what it had called is void.
            void = set(output.unsaved) - {output.aliases.get(str(m.id), m.id) for m in messages}
            for call in self.calls.unanswered():
                caller = output.view.caller(call.id) or {}
                if caller.get("id") in void and "subagentRunId" not in caller:
                    self.calls.abandon(call, root)

    def correct(self, events: Iterable[Event | Json]) -> None:
        """Send the events that bring the client in line with what the thread stored."""
        for event in events:
            self._output.emit(event)

    def result(self) -> RunResult:
        """The run so far. Later events do not change its ids or its order of messages."""
        output, state = self._output, self.state
        return RunResult(
            messages=output.view.messages(),
            presentation=output.presentation(),
            once_stored=frozenset(output.once_stored),
            unfinished=frozenset(self._unfinished()),
            values=self.values,
            checkpoint_id=self._checkpoint_id,
            started_calls=frozenset(self.calls.started),
            interrupts=None if self.interrupts is None else frozenset(self.interrupts),
            has_begun=self.has_begun,
            usage=tuple(self.usage),
            first_state=state.first,
            last_state=dict(state.encoded),
            passed_states={key: tuple(values) for key, values in state.passed.items()},
        )

    def _unfinished(self) -> set[str]:
        """The messages of the root graph's nodes that did not finish, but for those inside tools."""
        root = self._scopes.root

        def is_lost(maker: Scope) -> bool:
            errors = [scope.error for scope in maker.lineage() if scope.parent is root]
            return not maker.call_id and any(
                error and not isinstance(error, ParentCommand) for error in errors
            )

        return {message_id for message_id, maker in root.made.items() if is_lost(maker)}

    def _start(self, scope: Scope) -> None:
        if timed_out := self._ui_changes.attempts.timed_out(scope):
            self._end(timed_out, TimeoutError())
        self._ui_changes.scope_started(scope)
        if scope.kind == "chat_model":
            self.calls.release(scope.node)
            mark = self._mark_for(scope.id)
            mark["agentId"] = scope.agent
            # A `nostream` reply is shown if its node returns it, perhaps redacted.
            if not scope.quiet:
                hidden = bool(mark.get("structured"))
                scope.visibility = NOTHING if hidden else visibility_of_run(scope.tags, scope.metadata, ())
                self._replies[scope.id] = ReplyStream(
                    self._output, self.calls, scope, flags=scope.metadata, hidden=hidden
                )
        elif scope.kind == "tool":
            self.calls.tool_started(scope)
        elif scope.node is scope:
            self.has_begun |= scope.name != START
            self._steps.node_started(scope)
            if scope.subagent:
                self._subagents[scope.metadata.get("langgraph_checkpoint_ns", "").rpartition("|")[0]] = (
                    scope.subagent
                )

    def _end(self, scope: Scope, error: BaseException | None, result: Any = None, given: Any = None) -> None:
        if error or scope.subagent is scope:
            self._end_children(scope, error)
        self._ui_changes.scope_ended(scope, error)
        if scope.kind == "chat_model":
            self._model_ended(scope, result)
            if isinstance(error, Exception):
                self._output.model_errors.append(error)
        elif scope.kind == "tool":
            results = [message for message in messages_in(result) if isinstance(message, ToolMessage)]
            self.calls.tool_ended(scope, results, error)
        elif scope.node is scope:
            self._node_ended(scope, error, result, given)
        elif scope.subagent is scope:
            self._graph_ended(scope, error)
        self._scopes.end(scope, error)

    def _end_children(self, scope: Scope, error: BaseException | None) -> None:
        for child in list(scope.children.values()):
            self._end(child, error if isinstance(error, GraphBubbleUp) else CancelledError())

    def _model_ended(self, scope: Scope, message: Any) -> None:
        reply = self._replies.pop(scope.id, None)
        if not isinstance(message, AIMessage):
            if reply:
                reply.close(cut_short=True)
            return
        provider, model = scope.metadata.get("ls_provider"), scope.metadata.get("ls_model_name")
        if usage := token_usage_from_langchain_metadata(
            message.usage_metadata, provider=provider, model=model
        ):
            self.usage.append(usage)
        if reply:
            reply.finish(message)

    def _silence(self, message_id: str) -> None:
        maker = self._scopes.root.made.get(message_id)
        if maker and (reply := self._replies.pop(maker.id, None)):
            reply.close(cut_short=True)

    def _node_ended(self, node: Scope, error: BaseException | None, result: Any, given: Any) -> None:
        if not node.quiet:
            # A handoff leaves its graph as an exception.
            returned = error.args[0] if isinstance(error, ParentCommand) else result
            self._returned.adopt(messages_in(returned, given), node, given)
        self.calls.release(node)
        self._steps.node_ended(node)

    def _graph_ended(self, graph: Scope, error: BaseException | None) -> None:
        if error and not isinstance(error, GraphBubbleUp):
            for call in self.calls.unanswered():
                if call.scope and call.scope.subagent is graph:
                    self.calls.abandon(call, graph)
        self._steps.graph_ended(graph, error)

    def _root_chunk(self, namespace: tuple[str, ...], mode: str, payload: Any) -> None:
        if mode == "custom":
            self._custom("custom", payload, self._subagents.get("|".join(namespace), self._scopes.root))
        elif namespace:  # a subgraph's state is never the client's
            if mode == "values":
                self._on_step()
        elif mode == "checkpoints":
            self._checkpoint_id = payload["config"]["configurable"].get("checkpoint_id")
        elif mode == "values":
            self._root_values(payload)
            self._on_step()
        elif isinstance(payload, dict) and "__interrupt__" in payload:
            self.interrupts = (self.interrupts or set()) | {item.id for item in payload["__interrupt__"]}

    def _root_values(self, values: Any) -> None:
        if isinstance(values, dict) and values.keys() == {"__interrupt__"}:
            return
        self.values = values
        self.state.update(values)
        # Cached nodes and entrypoints show their messages only here.
        stored = self._served.stores_messages
        messages = stored_messages(values) if stored else messages_in(values)
        self._returned.adopt(messages, self._scopes.root)

    def _custom(self, name: str, value: Any, scope: Scope) -> None:
        if isinstance(value, Change):
            self._ui_changes.apply(value, scope)
        elif message := copilotkit.emitted_message(name, value):
            speaker = replace(scope, visibility=Visibility())
            ReplyStream(self._output, self.calls, speaker, flags={}).finish(message)
        elif copilotkit.emits_state(name):
            self.state.update(value, as_snapshot=True)
        else:
            fields = {"name": copilotkit.custom_event_name(name), "value": jsonable(value)}
            self._output.emit({"type": "CUSTOM", **fields, **scope.origin()})
