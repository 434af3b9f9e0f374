"""LangGraph's interrupts as AG-UI's, and the client's answers as resume values."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import uuid4

from ag_ui.core import ResumeEntry
from langgraph.types import Interrupt

from agui_langgraph.convert.frontend_calls import awaited_call
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.ids import model_call_id
from agui_langgraph.protocol.jsonable import Json, jsonable, present
from agui_langgraph.protocol.transcript import open_calls
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads import approvals
from agui_langgraph.threads.checkpoint import Checkpoint
from agui_langgraph.threads.turn import Turn
from agui_langgraph.upstream.inspection import is_tool_node

_YES_OR_NO = {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}


class Cancelled(dict[str, Any]):
    """What `interrupt()` returns when the user cancels. It is empty, so it is false even once stored."""

    def __init__(self, interrupt_id: str = "") -> None:
        self._marks = {"__agui_cancelled__": True, "interrupt_id": interrupt_id}

    def __missing__(self, key: str) -> Any:
        return self._marks.get(key)

    def __contains__(self, key: object) -> bool:
        return key in self._marks

    def get(self, key: str, default: Any = None) -> Any:
        # Never the default: `answer.get("approved", True)` must not approve.
        return self[key]


@dataclass
class PendingInterrupt:
    """One AG-UI interrupt. A batch of approvals is several of these with one source."""

    wire: Json
    # None for one of the turn's own interrupts.
    source: Interrupt[Any] | None = None
    approval: approvals.Approval | None = None


@dataclass
class Waiting:
    """What a paused graph waits for."""

    questions: list[PendingInterrupt] = field(default_factory=list)
    # For each front-end call of a nested agent, the id of the interrupt that waits for its result.
    calls: dict[str, str] = field(default_factory=dict)

    @property
    def ids(self) -> list[str]:
        return [question.wire["id"] for question in self.questions]


@dataclass
class CheckedAnswers:
    # The values to resume the graph with, by LangGraph's interrupt id.
    resume: Json = field(default_factory=dict)
    # The client's entry for each interrupt that it settles.
    given: list[tuple[PendingInterrupt, ResumeEntry]] = field(default_factory=list)
    # The interrupts that were cancelled without the graph being told.
    dismissed: set[str] = field(default_factory=set)
    # The tool calls, or else interrupts, that may now go ahead.
    allowed: list[str] = field(default_factory=list)
    # The tool calls that the user turned down.
    rejected: list[str] = field(default_factory=list)

    @property
    def settled(self) -> list[str]:
        return [entry.interrupt_id for _, entry in self.given]

    @property
    def all_cancelled(self) -> bool:
        return all(entry.status == "cancelled" for _, entry in self.given)

    @property
    def passes_own_interrupts(self) -> bool:
        own = [entry for question, entry in self.given if question.source is None]
        return bool(own) and not any(_declines(entry) for entry in own)


def waiting(turn: Turn, at: Checkpoint) -> Waiting:
    if not at.is_unfinished:
        return Waiting()
    closed, calls = set(turn.closed_interrupts), open_calls(list(turn.messages))
    questions = _all_questions(at, calls) + [PendingInterrupt(wire) for wire in turn.own_interrupts]
    return Waiting([q for q in questions if q.wire["id"] not in closed], awaited_calls(at, calls))


def awaited_calls(at: Checkpoint, calls: list[Json]) -> dict[str, str]:
    """For those of these calls that a nested agent waits for, the id of its interrupt."""
    awaited = {awaited_call(source.value): source.id for source in at.interrupts}
    return {call["id"]: awaited[key] for call in calls if (key := model_call_id(call["id"])) in awaited}


def awaits_browser(served: ServedGraph, turn: Turn, at: Checkpoint, call_ids: Collection[str]) -> bool:
    """Whether the graph is at a static breakpoint, and these front-end calls are all that is open.

    Graphs written for CopilotKit pause that way for the browser's results, so the user is asked nothing more.
    Any other breakpoint may be an approval: one with another call open, or one before a `ToolNode`.
    """
    upcoming = at.snapshot.next if at.snapshot and not at.interrupts else ()
    is_for_browser = bool(upcoming) and not any(is_tool_node(served.graph, name) for name in upcoming)
    open_ids = {call["id"] for call in open_calls(list(turn.messages))}
    return served.appends_messages and is_for_browser and bool(open_ids) and open_ids == set(call_ids)


def at_breakpoint(at: Checkpoint, interrupt_id: str) -> Json:
    nodes = ", ".join(at.snapshot.next if at.snapshot else ())
    return {"id": interrupt_id, "reason": "breakpoint", "message": f"Paused before {nodes}."}


def before_rerun(call: Json | None) -> Json:
    """Asks whether to run again what an answer allowed, since it may have had its effect."""
    subject = call["function"]["name"] if call else "The step that you answered"
    return present(
        id=f"rerun-{uuid4().hex}",
        reason="tool_call" if call else "confirmation",
        message=f"{subject} was cut off, and may have taken effect. Run it again?",
        toolCallId=call and call["id"],
        responseSchema=_YES_OR_NO,
        metadata={**(call or {}).get("metadata", {}), "rerun": True, "decisions": ["approve", "reject"]},
    )


def read_answers(waits: Waiting, entries: list[ResumeEntry], *, has_checkpointer: bool) -> CheckedAnswers:
    """Check every answer before any reaches the graph, so that a bad one leaves the thread answerable."""
    given, ids = {entry.interrupt_id: entry for entry in entries}, dict.fromkeys(waits.ids)
    if unknown := [interrupt_id for interrupt_id in given if interrupt_id not in ids]:
        hint = "" if has_checkpointer else " Interrupts need a graph compiled with a checkpointer."
        message = f"No interrupt {unknown[0][:80]!r} is pending. Pending: {waits.ids}.{hint}"
        raise RequestError(422, "unknown_interrupt", message, field="resume")
    if given and (missing := [interrupt_id for interrupt_id in ids if interrupt_id not in given]):
        raise unanswered(missing)
    for question in waits.questions if given else ():
        _check(question, given[question.wire["id"]])
    return _answers(waits.questions, given)


def answers_again(turn: Turn, at: Checkpoint) -> CheckedAnswers:
    """Those of a turn's last answers that the graph has not finished with."""
    given = {entry["interruptId"]: ResumeEntry.model_validate(entry) for entry in turn.answers}
    return _answers(_all_questions(at, []), given)


def _answers(questions: list[PendingInterrupt], given: dict[str, ResumeEntry]) -> CheckedAnswers:
    answers = CheckedAnswers(given=[(q, given[q.wire["id"]]) for q in questions if q.wire["id"] in given])
    for question, entry in answers.given:
        if question.source:
            _add_answer(answers, question, question.source, entry)
    answers.resume = {key: value for key, value in answers.resume.items() if key not in answers.dismissed}
    return answers


def unanswered(ids: list[str]) -> RequestError:
    message = f"The thread is waiting on interrupts {ids}. Answer or cancel each in resume."
    return RequestError(422, "interrupt_pending", message, field="resume")


def _check(question: PendingInterrupt, entry: ResumeEntry) -> None:
    if entry.status == "cancelled":
        return
    if _has_expired(question.wire.get("expiresAt")):
        message = f"Interrupt {entry.interrupt_id} has expired, and can only be cancelled."
        raise RequestError(422, "interrupt_expired", message, field="resume")
    if question.source is None and not isinstance(entry.payload, bool):
        _checked(entry.payload, question.wire.get("responseSchema"), entry.interrupt_id)


def _declines(entry: ResumeEntry) -> bool:
    approved = entry.payload.get("approved") if isinstance(entry.payload, dict) else entry.payload
    return entry.status == "cancelled" or approved is False


def _add_answer(
    answers: CheckedAnswers, question: PendingInterrupt, source: Interrupt[Any], entry: ResumeEntry
) -> None:
    cancelled = entry.status == "cancelled"
    if question.approval:
        if cancelled and "reject" not in question.approval.allowed:
            answers.dismissed.add(source.id)
            return
        decision = question.approval.decision(False if cancelled else entry.payload)
        if decision["type"] in ("approve", "edit"):
            answers.allowed.append(question.wire.get("toolCallId", source.id))
        elif decision["type"] == "reject" and "toolCallId" in question.wire:
            answers.rejected.append(question.wire["toolCallId"])
        if question.approval.awaits == "decision":
            _checked(decision, jsonable(source.response_schema), source.id)
        question.approval.add_to_resume(answers.resume, source.id, decision)
    elif not cancelled:
        answers.resume[source.id] = _checked(entry.payload, question.wire.get("responseSchema"), source.id)
        answers.allowed.append(source.id)
    elif source.response_schema is None:
        answers.resume[source.id] = Cancelled(source.id)
    else:
        # LangGraph would fit any value to the schema, and the schema's defaults might approve.
        answers.dismissed.add(source.id)


def _all_questions(at: Checkpoint, calls: list[Json]) -> list[PendingInterrupt]:
    unclaimed = list(calls)
    sources = [source for source in at.interrupts if awaited_call(source.value) is None]
    return [question for source in sources for question in _questions(source, unclaimed)]


def _questions(source: Interrupt[Any], calls: list[Json]) -> list[PendingInterrupt]:
    value = jsonable(source.value)
    metadata = {"langgraph": {"raw": value}}
    if asked := approvals.requested(value, jsonable(source.response_schema)):
        ids = [source.id] if len(asked) == 1 else [f"{source.id}:{n}" for n in range(len(asked))]
        # Only the last has the whole batch, or the event would grow with the square of its size.
        raws = [*(approval.raw for approval in asked[:-1]), value]
        return [
            PendingInterrupt(
                {"id": key, **approval.describe(calls, {"langgraph": {"raw": raw}})}, source, approval
            )
            for key, approval, raw in zip(ids, asked, raws, strict=True)
        ]
    fields = value if isinstance(value, dict) else {"message": value}

    def named(kind: type, *names: str) -> Any:
        return next((fields[name] for name in names if isinstance(fields.get(name), kind)), None)

    wire = present(
        id=source.id,
        reason=named(str, "reason") or "input_required",
        message=named(str, "message"),
        toolCallId=named(str, "toolCallId", "tool_call_id"),
        responseSchema=jsonable(source.response_schema) or named(dict, "responseSchema", "response_schema"),
        expiresAt=named(str, "expiresAt", "expires_at"),
        metadata=metadata,
    )
    return [PendingInterrupt(wire, source)]


def _has_expired(expires_at: str | None) -> bool:
    try:
        return datetime.fromisoformat(expires_at or "").timestamp() <= time.time()
    except ValueError:
        return False


def _checked(payload: Any, schema: Json | None, interrupt_id: str) -> Any:
    if schema:
        approvals.check_schema(payload, schema, f"The answer to interrupt {interrupt_id}")
    return payload
