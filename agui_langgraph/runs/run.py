"""One run of a graph for one turn: it joins a plan, the graph's execution, the translator and the record."""

import asyncio
from collections.abc import Iterator
from uuid import UUID, uuid4

from ag_ui.core import RunAgentInput, aggregate_token_usage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import is_invalid_resume

from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import RequestError, logger, run_error
from agui_langgraph.protocol.events import Event, RunError, RunFinished, Terminal
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.protocol.result import RunResult
from agui_langgraph.runs import refused_files
from agui_langgraph.runs.base import BaseRun, stop_error
from agui_langgraph.runs.execution import Execution, Invocation
from agui_langgraph.runs.reply_marks import ReplyMarks
from agui_langgraph.runs.step_saver import StepSaver
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.checkpointer import CheckpointerError
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads import interrupts, updates
from agui_langgraph.threads.checkpoint import TURN_KEY, Checkpoint
from agui_langgraph.threads.commit import End, commit
from agui_langgraph.threads.continuing import EMPTY_REPLY
from agui_langgraph.threads.plan import GraphCall, Plan
from agui_langgraph.threads.planner import plan_turn
from agui_langgraph.threads.thread import Thread
from agui_langgraph.threads.turn import Turn, timestamp
from agui_langgraph.translate.translator import Translator
from agui_langgraph.upstream import checkpoints
from agui_langgraph.upstream.model_errors import is_retryable

# Not `run_id`: LangGraph takes a repeat of that for a resume, and CopilotKit repeats run ids.
RUN_ID_KEY = "agui_run_id"


async def prepare_run(served: ServedGraph, request: RunAgentInput, caller: Caller, log: RunLog) -> "Run":
    """The run for a request that holds its thread. Raises `RequestError`."""
    return Run(await plan_turn(Thread(served, caller, request.thread_id), request), log)


class Run(BaseRun):
    def __init__(self, plan: Plan, log: RunLog) -> None:
        self._plan, self._thread = plan, plan.thread
        served, call = plan.thread.served, plan.call or GraphCall(input=None, given=[])
        # False if the request only looks at the thread.
        self.runs_graph = plan.call is not None
        # Noted now, since the graph gets the same objects and may change them.
        self._given = {message.id: message.content for message in call.given}
        self._marks = ReplyMarks(call.given, hide=served.settings.hide)
        self._translator = Translator(
            served,
            shown=plan.shown,
            state=updates.opening_state(plan),
            values=plan.base.values,
            presentation=plan.presentation,
            known_ids=map(str, self._given),
            answers=[entry.payload for _, entry in call.answers.given],
            rejected_calls=call.answers.rejected,
            frontend_tools={tool.name for tool in plan.request.tools or ()},
            reporter=plan.thread.reporter,
            is_structured=self._marks.is_structured,
            send=log.append,
            call_later=asyncio.get_running_loop().call_later,
        )
        self._steps = StepSaver(plan, self._translator)
        super().__init__(log, self._translator.view)

    def _corrections(self) -> Iterator[Event]:
        return updates.opening(self._plan)

    async def _produce(self) -> Terminal:
        plan = self._plan
        try:
            if not plan.call:
                return self._finished(plan.turn, plan.base)
            error = await self._execute()
        except Exception as raised:
            error = raised
        try:
            return await self._conclude(error)
        except Exception as raised:
            return self._failure(raised)

    async def _execute(self) -> BaseException | None:
        """Run the graph, and again without a file that its model refuses. Returns what cut it short."""
        plan, trace_id = self._plan, UUID(self._plan.turn.run["traceId"])
        self._translator.correct(refused_files.left_out_at_start(plan))
        for _ in range(refused_files.MOST_ATTEMPTS):
            execution = Execution(self._thread.served, self._log, self._watchdog, self._marks)
            error = await execution.run(await self._invocation(plan, trace_id), self._translator.feed)
            if not (again := await refused_files.plan_without_files(plan, error, self._translator)):
                break
            plan, trace_id = again, uuid4()
        return error

    async def _invocation(self, plan: Plan, trace_id: UUID) -> Invocation:
        thread, call = self._thread, plan.call
        assert call
        config: RunnableConfig = await thread.config_at(plan.base)
        config["run_id"] = trace_id
        config["configurable"][RUN_ID_KEY] = plan.request.run_id
        config["metadata"] = {
            **config.get("metadata", {}),
            RUN_ID_KEY: plan.request.run_id,
            TURN_KEY: plan.turn.id,
        }
        has_checkpointer = thread.served.checkpointer is not None
        if has_checkpointer:
            config = checkpoints.storing_each_step(thread.served.graph, config)
            checkpoints.keep_failed_tasks_unfinished(config, self._translator.has_finished_task)
            checkpoints.call_before_writes(config, self._steps.before_graph_writes)
        return Invocation(
            request=plan.request,
            input=call.input,
            config=config,
            context=thread.caller.context,
            action=call.action,
            must_store_input=call.has_input and has_checkpointer,
        )

    async def _conclude(self, error: BaseException | None) -> Terminal:
        """Close what is open, commit the turn, bring the client in line with it, and say how it went."""
        plan, translator = self._plan, self._translator
        # If the graph finished before a stop reached it, the run counts as finished.
        stop_reason = self._log.control.stop_reason if error else None
        # LangGraph checks an answer's own validators inside the node, before anything comes of it.
        is_bad_answer = error is not None and is_invalid_resume(error)
        result = translator.result()
        left_answers = error is not None and (is_bad_answer or not result.has_begun)
        translator.close(None if left_answers else asyncio.CancelledError() if stop_reason else error)
        # After an outage the next request works out what was stored.
        is_outage = isinstance(error, CheckpointerError) and not left_answers
        at = None if is_outage else await self._last_checkpoint(result, is_complete=not error)
        if at:
            translator.settle(at.values, at.messages, is_complete=not error)
        result = translator.result()
        if stop_reason:
            failure = stop_error(stop_reason)
        elif error:
            failure = self._failure(error)
            if is_bad_answer:
                failure["code"] = "invalid_answer"
        else:
            failure = self._error_if_unusable(result)
        totals = aggregate_token_usage(list(result.usage))
        usage = [total.model_dump(by_alias=True, exclude_none=True) for total in totals]
        end = End(
            at=at,
            cut=_as_outcome(failure) if failure else {"type": "cancelled"} if stop_reason else None,
            left_answers=left_answers,
            was_unwatched=not self._log.clients,
            usage=tuple(usage),
        )
        turn = await self._store(result, end)
        finished = self._finished(turn, at or plan.base)
        terminal = failure or finished
        if usage:
            terminal["usage"] = usage
        return terminal

    async def _store(self, result: RunResult, end: End) -> Turn:
        plan, thread = self._plan, self._thread
        stamp = {**plan.turn.run, "createdAt": timestamp()}
        turn = commit(plan, await self._steps.finish(), result, end, self._given, stamp)
        try:
            await thread.save([turn], closes=plan.turn)
        except Exception as problem:
            # The run's outcome stands. The next request finds it in the graph's checkpoints.
            logger.warning("The end of run %r could not be stored yet: %r", plan.request.run_id, problem)
        # Any other client brings a copy of the state with its next request.
        if thread.served.checkpointer and plan.sent.intent:
            thread.keep_state(result.state)
        return turn

    async def _last_checkpoint(self, result: RunResult, *, is_complete: bool) -> Checkpoint | None:
        """The checkpoint that holds the turn, or None."""
        plan, thread = self._plan, self._thread
        if not thread.served.checkpointer and result.values is None:
            return Checkpoint(messages=plan.call.given if plan.call and thread.served.stores_messages else [])
        if not thread.served.checkpointer or (is_complete and result.interrupts is None):
            return Checkpoint.of(thread.served, result.checkpoint_id, result.values)
        # Only the checkpointer knows what a run that did not complete left behind.
        try:
            at = await thread.reread()
            if at.turn_id != plan.turn.id and (wanted := result.checkpoint_id or plan.turn.after):
                at = await thread.reread(wanted)
        except Exception as problem:
            logger.warning("Could not read what run %r stored: %r", plan.request.run_id, problem)
            return None
        is_ours = at.turn_id == plan.turn.id or (at.id and at.id == plan.turn.after)
        return at if is_ours and not at.holds_only_input else None

    def _failure(self, error: BaseException) -> RunError:
        if isinstance(error, RequestError):
            return error.as_run_error()
        return run_error("graph_error", self._thread.reporter.describe(error), retryable=is_retryable(error))

    def _error_if_unusable(self, result: RunResult) -> RunError | None:
        """The error of a run that raised none, but is of no use to the user."""
        if result.interrupts is not None and not self._thread.served.checkpointer:
            message = (
                "The graph paused but cannot resume. Compile it with a checkpointer, such as InMemorySaver()."
            )
            return run_error("checkpointer_required", message, retryable=False)
        shown = [
            m for m in result.messages[len(self._plan.earlier) :] if m["role"] not in ("user", "reasoning")
        ]
        is_empty = bool(shown) and all(m.get("metadata", {}).get("finishReason") == "empty" for m in shown)
        if is_empty and result.interrupts is None:
            return run_error(EMPTY_REPLY, "The model gave no answer.", retryable=True)
        return None

    def _finished(self, turn: Turn, at: Checkpoint) -> RunFinished:
        """Send the closing snapshots, and return the terminal event of a run that did not fail."""
        self._translator.correct(updates.closing(self._plan, turn, self.view))
        if questions := interrupts.waiting(turn, at).questions:
            outcome = {"type": "interrupt", "interrupts": [question.wire for question in questions]}
        elif self._plan.call and turn.was_stopped:
            outcome = {"type": "cancelled"}
        else:
            outcome = present(type="success", pendingToolCallIds=list(turn.pending_calls) or None)
        return self._log.info.finished(outcome)


def _as_outcome(failure: RunError) -> Json:
    retryable = failure["metadata"]["retryable"]
    return {"type": "error", "code": failure["code"], "message": failure["message"], "retryable": retryable}
