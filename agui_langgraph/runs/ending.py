"""The end of a run: close what is open, settle the transcript, save the journal, say how it went."""

from asyncio import CancelledError
from uuid import uuid4

from ag_ui.core import aggregate_token_usage
from langgraph.errors import is_invalid_resume

from agui_langgraph.convert.messages import mark_of
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import Reporter, is_retryable, run_error
from agui_langgraph.protocol.ids import reply_ids
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.protocol.snapshots import correction, differs
from agui_langgraph.protocol.transcript import REMOVED, open_calls
from agui_langgraph.threads import interrupts, state
from agui_langgraph.threads.thread import Checkpoint
from agui_langgraph.threads.turn import Turn
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.translator import Translator

# Each reason to stop that is an error: its message, and whether to try again.
_STOPS = {
    "idle_timeout": ("The run sent nothing for longer than Limits.idle_time.", True),
    "total_timeout": ("The run took longer than Limits.total_time.", False),
    "shutdown": ("The server is shutting down.", True),
    "store_unavailable": ("The run's events could not be stored.", True),
}


def failure(error: BaseException, reporter: Reporter) -> Json:
    return run_error("graph_error", reporter.describe(error), retryable=is_retryable(error))


def at_rest(turn: Turn, at: Checkpoint, messages: list[Json]) -> Json:
    """The terminal event for a graph that is not running, with whatever it waits for."""
    if questions := interrupts.pending(turn.thread, at, messages):
        return _finished(turn, {"type": "interrupt", "interrupts": [question.wire for question in questions]})
    pending_calls = turn.thread.journal.pending_calls or None
    return _finished(turn, present(type="success", pendingToolCallIds=pending_calls))


class Ending:
    def __init__(
        self, turn: Turn, translator: Translator, output: Output, log: RunLog, error: BaseException | None
    ) -> None:
        self._turn = turn
        self._thread = turn.thread
        self._journal = turn.thread.journal
        self._translator = translator
        self._output = output
        self._log = log
        self._error = error
        # A stop that came too late to matter is no stop.
        self._stop_reason = log.stop_reason if error else None
        # LangGraph checks an answer's own validators inside the node, before anything comes of it.
        self._is_bad_answer = error is not None and is_invalid_resume(error)

    async def conclude(self) -> Json:
        cut_by = CancelledError() if self._stop_reason else self._error
        # Calls that wait for an answer go on waiting if the answer was not taken.
        goes_on_waiting = self._is_bad_answer or not self._translator.has_begun
        self._translator.close(None if goes_on_waiting else cut_by)
        at = await self._final_checkpoint()
        self._translator.settle(at.values, at.messages, is_complete=not self._error)
        self._result = self._translator.result()
        messages = self._settle_transcript(at)
        self._note_pending_calls(messages)
        self._note_interrupts(at, messages)
        self._note_unsaved(messages)
        self._note_state(messages)
        # What an answer allowed is never run again without a new one.
        may_retry = self._stop_reason != "cancelled" and not self._turn.answers.settled
        self._journal.failed = bool(self._error) and may_retry
        await self._thread.save()
        totals = aggregate_token_usage(list(self._result.usage))
        usage = [total.model_dump(by_alias=True, exclude_none=True) for total in totals]
        return present(**self._terminal(at, messages), usage=usage or None)

    async def _final_checkpoint(self) -> Checkpoint:
        # Only the checkpointer knows what a run that did not complete left behind.
        if (self._error or self._translator.interrupts is not None) and (
            saved := await self._thread.read()
        ).id:
            return saved
        if self._translator.values is None and self._thread.served.stores_messages:
            return Checkpoint(messages=self._turn.given)
        return self._thread.checkpoint(self._translator.values)

    def _settle_transcript(self, at: Checkpoint) -> list[Json]:
        journal, output, result = self._journal, self._output, self._result
        journal.aliases, journal.reworded = (
            dict(result.presentation.aliases),
            dict(result.presentation.reworded),
        )
        given = {message.id for message in self._turn.given}
        # The user did not write these, so they are prompts.
        prompts = [m for m in at.messages if m.type == "human" and m.id not in given and not mark_of(m)]
        journal.hidden = list(result.presentation.hidden.union(str(prompt.id) for prompt in prompts))
        if self._thread.served.stores_messages:
            for deleted in result.once_stored - {message.id for message in at.messages}:
                shown_id = journal.aliases.get(deleted, deleted)
                journal.stored += reply_ids(shown_id)
        if any(prompt.additional_kwargs.get("lc_source") == "summarization" for prompt in prompts):
            # What the summary replaced has left the model's context, not the conversation.
            journal.stored = []
        shown = output.view.messages()
        messages = self._thread.merge(shown, at.messages).messages
        if differs(shown, messages) or any(message.get("activityType") == REMOVED for message in shown):
            for event in correction(shown, messages, shown if self._thread.head.id else ()):
                output.emit(event)
        return messages

    def _note_pending_calls(self, messages: list[Json]) -> None:
        frontend_tools = {tool.name for tool in self._turn.request.tools or ()}
        calls = open_calls(messages) if frontend_tools and not self._error else []
        self._journal.pending_calls = [
            call["id"] for call in calls if call["function"]["name"] in frontend_tools
        ]

    def _note_interrupts(self, at: Checkpoint, messages: list[Json]) -> None:
        journal, raised, answers = self._journal, self._translator.interrupts, self._turn.answers
        if self._error and not self._is_bad_answer and self._translator.has_begun:
            # The step that asked is abandoned, and the client was never told.
            journal.close_interrupts(
                [question.wire["id"] for question in interrupts.pending(self._thread, at, messages)]
            )
            journal.breakpoint = None
            return
        reopened = (raised or set()) - answers.dismissed
        if self._error and at.snapshot and answers.settled:  # the answers were not taken
            reopened |= {interrupt.id for interrupt in at.snapshot.interrupts}
            reopened |= {journal.breakpoint["id"]} if journal.breakpoint else set()
        journal.closed_interrupts = [
            key for key in journal.closed_interrupts if key.partition(":")[0] not in reopened
        ]
        if not self._error:
            is_breakpoint = raised == set() and at.snapshot and at.snapshot.next
            journal.breakpoint = (
                {"id": f"breakpoint-{uuid4().hex}", "checkpoint": at.id} if is_breakpoint else None
            )

    def _note_unsaved(self, messages: list[Json]) -> None:
        """The turn's messages that a stop or a pause has kept from the graph's state."""
        owed = set()
        if self._error or self._translator.interrupts is not None:
            owed = {*self._journal.unsaved, *self._result.unfinished, *(m.id for m in self._turn.given)}
            owed -= self._result.once_stored | set(self._journal.stored)
        self._journal.unsaved = [
            m["id"] for m in messages if m["id"] in owed and m["role"] in ("user", "assistant")
        ]

    def _note_state(self, messages: list[Json]) -> None:
        if (
            self._thread.served.shared
            and self._thread.served.checkpointer
            and self._translator.values is not None
        ):
            passed = self._result.passed_states if self._stop_reason or not self._log.clients else {}
            last = next((m["id"] for m in reversed(messages) if m["role"] in ("user", "assistant")), None)
            state.remember(
                self._thread, dict(self._result.first_state), dict(self._result.last_state), passed, last
            )

    def _terminal(self, at: Checkpoint, messages: list[Json]) -> Json:
        if self._stop_reason in _STOPS:
            message, retryable = _STOPS[self._stop_reason]
            return run_error(self._stop_reason, message, retryable=retryable)
        if self._stop_reason:
            # The cancelled outcome would make the client forget interrupts that still wait.
            waits = interrupts.pending(self._thread, at, messages)
            return (
                at_rest(self._turn, at, messages) if waits else _finished(self._turn, {"type": "cancelled"})
            )
        if self._error:
            code = {"code": "invalid_answer"} if self._is_bad_answer else {}
            return failure(self._error, self._thread.reporter) | code
        if self._translator.interrupts is not None and not self._thread.served.checkpointer:
            message = (
                "The graph paused but cannot resume. Compile it with a checkpointer, such as InMemorySaver()."
            )
            return run_error("checkpointer_required", message, retryable=False)
        return at_rest(self._turn, at, messages)


def _finished(turn: Turn, outcome: Json) -> Json:
    request = turn.request
    return {
        "type": "RUN_FINISHED",
        "threadId": request.thread_id,
        "runId": request.run_id,
        "outcome": outcome,
    }
