"""Follows each LangChain event to the part that turns it into AG-UI events."""

from __future__ import annotations

from asyncio import CancelledError
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.constants import START
from langgraph.errors import GraphBubbleUp, ParentCommand

from agui_langgraph.convert.returned import all_messages_in, messages_in
from agui_langgraph.protocol.errors import Reporter
from agui_langgraph.protocol.events import Event
from agui_langgraph.protocol.jsonable import Json, jsonable
from agui_langgraph.protocol.result import Presentation, RunResult
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.translate.activity import CallLater
from agui_langgraph.translate.answers import Answers
from agui_langgraph.translate.attempts import Attempts
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.components import Components
from agui_langgraph.translate.drafts import Drafts
from agui_langgraph.translate.drawing import Drawings
from agui_langgraph.translate.edits import Edits
from agui_langgraph.translate.final_reply import FinalReply
from agui_langgraph.translate.inner import InnerMarks
from agui_langgraph.translate.model_calls import ModelCalls
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.repeats import Repeats
from agui_langgraph.translate.returned import Returned
from agui_langgraph.translate.rollback import Rollback
from agui_langgraph.translate.root_messages import RootMessages
from agui_langgraph.translate.root_stream import RootStream
from agui_langgraph.translate.scopes import Scope, Scopes
from agui_langgraph.translate.state import StateFeed
from agui_langgraph.translate.staying import Staying
from agui_langgraph.translate.steps import Steps
from agui_langgraph.translate.ui_changes import UiChanges
from agui_langgraph.ui.changes import Change
from agui_langgraph.upstream import chunks, copilotkit, writer
from agui_langgraph.upstream.ui_messages import Deleted, Pushed, read_ui_message

if TYPE_CHECKING:
    from langchain_core.runnables.schema import StreamEvent


class Translator:
    """For one run: `feed` it each event, then `close` it, `settle` it and take its `result`."""

    def __init__(
        self,
        served: ServedGraph,
        *,
        send: Callable[[Any], None],
        shown: Iterable[Json] = (),
        state: Json | None = None,
        values: Json | None = None,
        presentation: Presentation | None = None,
        known_ids: Iterable[str] = (),
        answers: Iterable[Any] = (),
        rejected_calls: Iterable[str] = (),
        frontend_tools: Collection[str] = (),
        reporter: Reporter | None = None,
        is_structured: Callable[[str], bool] = lambda run_id: False,
        call_later: CallLater | None = None,
    ) -> None:
        """`shown` and `state` are what the client holds, and `known_ids` the messages given to the graph.

        `values` are the graph's own objects that `state` was made from, which need not be compared with it.
        `presentation` is from the turn's last result, and `answers` are to its interrupts, if the run goes on
        with a turn. `is_structured` says of a model's run id whether `with_structured_output` made the call.
        `call_later` is an event loop's: without it, text that a component holds back waits for more to come.
        """
        settings, earlier = served.settings, presentation or Presentation()
        reporter = reporter or Reporter(settings.format_error)
        self._output = output = Output(Transcript(shown, state), earlier, known_ids, reporter, send)
        self.view = output.view
        self._scopes = scopes = Scopes(served)
        self._state = StateFeed(output, served.visible, values or {})
        self._components = Components(output, settings.components, call_later)
        drawings = Drawings(output, self._components)
        self._answers = users_answers = Answers(output, answers, earlier.answered)
        self._edits = Edits(output, users_answers)
        rejected = {*earlier.rejected_calls, *rejected_calls}
        self._calls = calls = Calls(
            served, output, self._state, drawings, self._edits, frontend_tools, rejected
        )
        self._models = ModelCalls(output, calls, settings.hide, is_structured)
        self._rollback = Rollback(output, scopes, self._models, calls, self._components)
        self._ui_changes = UiChanges(self._components, drawings, self._rollback)
        self._inner = inner = InnerMarks(served, output, scopes)
        self._drafts = Drafts(output, scopes, self._rollback, earlier.drafts)
        self._staying = Staying(output, scopes, calls, self._rollback, inner, self._drafts, earlier)
        repeats = Repeats(output, scopes, inner, earlier)
        self._root_messages = root_messages = RootMessages(served, output, inner)
        self._returned = returned = Returned(
            served, output, calls, self._staying, root_messages, repeats, users_answers
        )
        self._final_reply = FinalReply(served, output, returned, inner, earlier.written_outputs)
        self._root = RootStream(served, scopes, self._state, root_messages, returned, self._final_reply)
        self._attempts = Attempts(checkpointed=served.checkpointer is not None)
        self._steps = Steps(output)
        self._unsaved = earlier.unsaved
        # Whether any node has started.
        self.has_begun = False

    def feed(self, event: StreamEvent) -> None:
        name, run_id, data = event["event"], event["run_id"], event["data"]
        if name == "on_chat_model_stream":
            if reply := self._models.reply_of(run_id):
                reply.add(data["chunk"])
        elif name == "on_chain_stream":
            if run_id == self._scopes.root.id:
                self._root_chunk(*data["chunk"])
        elif name == "on_custom_event":
            if scope := self._scopes.source_of(event):
                self._custom(event["name"], data, scope)
        elif name.endswith("_start"):
            kind = name.removeprefix("on_").removesuffix("_start")
            self._start(self._scopes.start(event, kind), data.get("input"))
        elif name.endswith(("_end", "_error")) and (scope := self._scopes.get(run_id)):
            self._end(scope, data.get("error"), data.get("output"), data.get("input"))

    def close(self, error: BaseException | None) -> None:
        """End all that is still open. Cancelled runs, and nodes that time out, send no end event."""
        self._end_children(self._scopes.root, error)
        if error:
            self._calls.abandon_all(self._scopes.root)
            self._components.close()

    def settle(self, values: Json, messages: list[BaseMessage], *, is_complete: bool) -> None:
        """Catch up with the checkpoint that the run ended on, and decide what stays."""
        root = self._scopes.root
        is_over = is_complete and self._root.interrupts is None
        self._state.finish(values)
        self._returned.root_holds(messages, root)
        if is_over:
            self._final_reply.show(values or self._root.values, messages, root)
        self._staying.settle(values or self._root.values, is_over=is_over)
        if is_over:
            self._calls.close_all(root)
        self._components.close()

    def correct(self, events: Iterable[Event]) -> None:
        """Send the events that bring the client in line with what the thread stored."""
        for event in events:
            self._output.emit(event)

    def has_finished_task(self, task_id: str) -> bool:
        return self._scopes.has_finished_task(task_id)

    def result(self) -> RunResult:
        """The run so far. A message that is still streaming goes on growing, so encode it at once."""
        messages = self.view.messages()
        if amended := self._edits.amendments(self._staying.amendments()):
            messages = [amended.get(message["id"], message) for message in messages]
        presentation = replace(
            self._output.presentation(self._rollback.retracted),
            unsaved=self._unsaved,
            provisional=tuple(self._staying.working()),
            drafts=self._drafts.all(self._inner.stored, self._ui_changes.unnamed),
            written_outputs=self._final_reply.written(),
            answered=self._answers.given(),
            rejected_calls=self._calls.rejected(),
        )
        return RunResult(
            messages=messages,
            presentation=presentation,
            once_stored=frozenset(self._root_messages.once_stored),
            unfinished=frozenset(self._inner.owed()),
            values=self._root.values,
            checkpoint_id=self._root.checkpoint_id,
            started_calls=self._calls.started(),
            interrupts=self._root.interrupts,
            has_begun=self.has_begun,
            usage=tuple(self._models.usage),
            model_errors=tuple(self._output.model_errors),
            state=self._state.shown(),
            passed_values=self._state.passed(),
        )

    def _start(self, scope: Scope, given: Any) -> None:
        if timed_out := self._attempts.timed_out(scope):
            self._end(timed_out, TimeoutError())
        if replaced := self._attempts.started(scope):
            self._rollback.abandon(replaced)
        self._inner.scope_started(scope)
        if scope.kind == "chat_model":
            if not scope.is_silent:
                self._drafts.replying(scope)
            self._models.started(scope)
        elif scope.kind == "tool":
            self._calls.tool_started(scope, given)
        elif scope.is_node:
            self.has_begun |= scope.name != START
            self._state.node_started()
            self._steps.node_started(scope)

    def _end(self, scope: Scope, error: BaseException | None, result: Any = None, given: Any = None) -> None:
        if error or scope.is_subagent:
            self._end_children(scope, error)
        self._scopes.end(scope, error)
        self._attempts.ended(scope, error)
        self._ui_changes.scope_ended(scope, error)
        self._drafts.scope_ended(scope)
        # A handoff leaves its graph as an exception.
        result = error.args[0] if isinstance(error, ParentCommand) else result
        if scope.kind == "chat_model":
            self._models.ended(scope, result, error)
            self._inner.model_ended(scope)
            if scope.quiet and isinstance(result, AIMessage):
                self._returned.quiet_call_ended(scope, result)
        elif scope.kind == "tool":
            messages = all_messages_in(result)
            self._calls.tool_ended(scope, [m for m in messages if isinstance(m, ToolMessage)])
        if scope.is_node:
            self._returned.node_ended(scope, result, given)
            self._calls.node_ended(scope)
            self._inner.node_ended(scope)
            self._steps.node_ended(scope)
            self._root.node_ended(scope)
        elif scope.hidden:
            self._returned.hidden_run_ended(scope, result, given)
        if scope.is_subagent:
            self._graph_ended(scope, error, result)

    def _end_children(self, scope: Scope, error: BaseException | None) -> None:
        for child in list(scope.children.values()):
            self._end(child, error if isinstance(error, GraphBubbleUp) else CancelledError())

    def _graph_ended(self, graph: Scope, error: BaseException | None, result: Any) -> None:
        if error and not isinstance(error, GraphBubbleUp):
            self._calls.abandon_all(graph)
        self._staying.graph_ended(graph, messages_in(result, None, self._returned.keys_for(graph)))
        self._steps.graph_ended(graph, error)

    def _root_chunk(self, namespace: tuple[str, ...], mode: str, payload: Any) -> None:
        path = chunks.graph_path(namespace)
        if mode != "custom":
            self._root.read(path, mode, payload)
        elif not (node := self._scopes.node_around(path)).has_hidden_part:
            # A remote graph wrote it, and the path does not say which part of the node called that graph.
            self._custom(writer.EVENT_NAME, payload, node)

    def _custom(self, name: str, value: Any, scope: Scope) -> None:
        value = (name == writer.EVENT_NAME and read_ui_message(value)) or value
        if isinstance(value, Change | Pushed | Deleted):
            self._ui_changes.apply(value, scope)
        elif scope.hidden:
            return
        elif message := copilotkit.emitted_message(name, value):
            self._returned.show_emitted(message, scope)
        elif copilotkit.emits_state(name):
            self._state.preview(value)
        else:
            name = copilotkit.custom_event_name(name)
            self._output.emit({"type": "CUSTOM", "name": name, "value": jsonable(value)}, scope)
