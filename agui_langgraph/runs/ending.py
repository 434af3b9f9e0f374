"""The end of a run: close what is open, settle the transcript, save the journal, say how it went."""

from asyncio import CancelledError
from uuid import uuid4

from ag_ui.core import aggregate_token_usage
from langchain_core.messages import BaseMessage
from pydantic import ValidationError

from agui_langgraph.errors import Reporter, is_retryable
from agui_langgraph.jsonable import Json, present
from agui_langgraph.snapshots import correction, differs
from agui_langgraph.threads import interrupts, state
from agui_langgraph.threads.thread import Checkpoint
from agui_langgraph.threads.turn import Turn
from agui_langgraph.transcript import REMOVED, open_calls
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.translator import Translator

# Each reason to stop that is an error: its message, and whether to try again.
_STOPS = {
    "idle_timeout": ("The run sent nothing for longer than Limits.idle_time.", True),
    "total_timeout": ("The run took longer than Limits.total_time.", False),
    "shutdown": ("The server is shutting down.", True),
    "store_unavailable": ("The run's events could not be stored.", True),
}


def run_error(code: str, message: str, *, retryable: bool) -> Json:
    return {"type": "RUN_ERROR", "code": code, "message": message, "metadata": {"retryable": retryable}}


def failure(error: BaseException, reporter: Reporter) -> Json:
    return run_error("graph_error", reporter.describe(error), retryable=is_retryable(error))


def waiting(turn: Turn, at: Checkpoint, messages: list[Json]) -> Json:
    """The terminal event for a graph at rest, with whatever it waits for."""
    if questions := interrupts.pending(turn.thread, at, messages):
        return _finished(turn, {"type": "interrupt", "interrupts": [question.wire for question in questions]})
    return _finished(
        turn, present(type="success", pendingToolCallIds=turn.thread.journal.pending_calls or None)
    )


async def conclude(
    turn: Turn, translator: Translator, output: Output, error: BaseException | None, stop_reason: str | None
) -> Json:
    thread = turn.thread
    # A stop that came too late to matter is no stop.
    stop_reason = stop_reason if error else None
    # LangGraph checks an answer against its schema inside the node, before anything comes of it.
    is_bad_answer = isinstance(error, ValidationError) and bool(turn.answers.resume)
    translator.close(None if is_bad_answer else CancelledError() if stop_reason else error)

    # Only the checkpoint knows what a run that did not complete left behind.
    at = await thread.read() if error or translator.interrupts is not None else Checkpoint()
    if not at.id:
        at = (
            thread.checkpoint(translator.values)
            if translator.values is not None
            else Checkpoint(messages=turn.given)
        )
    translator.state.finish(at.values)
    messages = _settle_transcript(turn, output, at.messages if thread.served.stores_messages else [])
    _note_waits(turn, translator, at, messages, failed=bool(error), is_bad_answer=is_bad_answer)
    if error:
        _note_unsaved(turn, messages)
    if thread.served.shared and thread.served.checkpointer:
        feed = translator.state
        passed = {key: list(values) for key, values in feed.passed.items()} if error else {}
        state.remember(thread, feed.first, feed.encoded, passed, _last_sent_back(messages))
    await thread.save()

    if stop_reason in _STOPS:
        terminal = run_error(stop_reason, _STOPS[stop_reason][0], retryable=_STOPS[stop_reason][1])
    elif stop_reason:
        terminal = _finished(turn, {"type": "cancelled"})
    elif error:
        terminal = failure(error, thread.reporter)
    elif translator.interrupts is not None and not thread.served.checkpointer:
        message = (
            "The graph paused, but cannot resume. Compile it with a checkpointer, such as InMemorySaver()."
        )
        terminal = run_error("checkpointer_required", message, retryable=False)
    else:
        terminal = waiting(turn, at, messages)
    usage = [
        entry.model_dump(by_alias=True, exclude_none=True)
        for entry in aggregate_token_usage(translator.usage)
    ]
    return present(**terminal, usage=usage or None)


def _settle_transcript(turn: Turn, output: Output, stored: list[BaseMessage]) -> list[Json]:
    journal = turn.thread.journal
    stored_ids = {str(message.id) for message in stored}
    journal.hidden = [
        key for key in output.hidden if key in stored_ids or key.rpartition("/")[0] in stored_ids
    ]
    journal.aliases = {key: shown_id for key, shown_id in output.aliases.items() if key in stored_ids}
    given = {message.id for message in turn.given}
    if any(m.additional_kwargs.get("lc_source") == "summarization" and m.id not in given for m in stored):
        # What the summary replaced has left the model's context, not the conversation.
        journal.stored = []
    shown = output.view.messages()
    messages = turn.thread.merge(shown, stored).messages
    if differs(shown, messages) or any(message.get("activityType") == REMOVED for message in shown):
        for event in correction(
            shown, messages, {m["activityType"] for m in shown if m["role"] == "activity"}
        ):
            output.emit(event)
    return messages


def _note_waits(
    turn: Turn,
    translator: Translator,
    at: Checkpoint,
    messages: list[Json],
    *,
    failed: bool,
    is_bad_answer: bool,
) -> None:
    journal = turn.thread.journal
    frontend_tools = {tool.name for tool in turn.request.tools or ()}
    calls = [] if failed else open_calls(messages)
    journal.pending_calls = [call["id"] for call in calls if call["function"]["name"] in frontend_tools]
    raised = (translator.interrupts or set()) - turn.answers.dismissed
    journal.closed_interrupts = [
        closed
        for closed in journal.closed_interrupts
        if closed.partition(":")[0] not in raised and not (is_bad_answer and closed in turn.answers.settled)
    ]
    is_breakpoint = translator.interrupts == set() and at.snapshot and at.snapshot.next and not failed
    journal.breakpoint = {"id": f"breakpoint-{uuid4().hex}", "checkpoint": at.id} if is_breakpoint else None


def _note_unsaved(turn: Turn, messages: list[Json]) -> None:
    journal = turn.thread.journal
    earlier = {message["id"] for message in turn.thread.transcript} - {message.id for message in turn.given}
    unsaved = {message["id"] for message in messages} - earlier - set(journal.stored)

    def is_owed(message: Json) -> bool:
        about = message.get("metadata", {})
        is_partial = message["role"] == "assistant" and about.get("status") == "incomplete"
        return message["role"] == "user" or (is_partial and "parentToolCallId" not in about)

    journal.unsaved = [message["id"] for message in messages if message["id"] in unsaved and is_owed(message)]


def _last_sent_back(messages: list[Json]) -> str | None:
    return next(
        (message["id"] for message in reversed(messages) if message["role"] in ("user", "assistant")), None
    )


def _finished(turn: Turn, outcome: Json) -> Json:
    return {
        "type": "RUN_FINISHED",
        "threadId": turn.request.thread_id,
        "runId": turn.request.run_id,
        "outcome": outcome,
    }
