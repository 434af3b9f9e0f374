"""LangGraph's interrupts as AG-UI's, and the client's answers as resume values."""

import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ag_ui.core import ResumeEntry
from langgraph.types import Interrupt

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, jsonable, present
from agui_langgraph.protocol.transcript import open_calls
from agui_langgraph.threads import approvals
from agui_langgraph.threads.thread import Checkpoint, Thread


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
    """One AG-UI interrupt. A batch of approvals is several questions with one source."""

    wire: Json
    # None for a static breakpoint.
    source: Interrupt[Any] | None = None
    approval: approvals.Approval | None = None


@dataclass
class Answers:
    resume: Json = field(default_factory=dict)
    passes_breakpoint: bool = False
    # Every interrupt that the request settles, and those of them that the graph is not told about.
    settled: list[str] = field(default_factory=list)
    dismissed: set[str] = field(default_factory=set)
    all_cancelled: bool = True


def pending(thread: Thread, at: Checkpoint, messages: list[Json]) -> list[PendingInterrupt]:
    if at.snapshot is None or not (at.snapshot.interrupts or at.snapshot.next):
        return []
    calls = open_calls(messages)
    questions = [question for source in at.snapshot.interrupts for question in _questions(source, calls)]
    if (paused := thread.journal.breakpoint) and paused["checkpoint"] == at.id:
        message = f"Paused before {', '.join(at.snapshot.next)}."
        questions.append(PendingInterrupt({"id": paused["id"], "reason": "breakpoint", "message": message}))
    return [question for question in questions if question.wire["id"] not in thread.journal.closed_interrupts]


def read_answers(thread: Thread, questions: list[PendingInterrupt], entries: list[ResumeEntry]) -> Answers:
    """Check every answer before any reaches the graph, so that a bad one leaves the thread answerable."""
    waiting = [question.wire["id"] for question in questions]
    # After an error the stock client sends again the answers that the graph has already taken.
    given = {e.interrupt_id: e for e in entries if e.interrupt_id not in thread.journal.closed_interrupts}
    if unknown := [interrupt_id for interrupt_id in given if interrupt_id not in waiting]:
        hint = "" if thread.served.checkpointer else " Interrupts need a graph compiled with a checkpointer."
        message = f"No interrupt {unknown[0][:80]!r} is pending. Pending: {waiting}.{hint}"
        raise RequestError(422, "unknown_interrupt", message, field="resume")
    if not given:
        return Answers()
    if missing := [interrupt_id for interrupt_id in waiting if interrupt_id not in given]:
        raise unanswered(missing)
    answers = Answers(settled=waiting, all_cancelled=all(e.status == "cancelled" for e in given.values()))
    for question in questions:
        _add_answer(answers, question, given[question.wire["id"]])
    for question in questions:
        if question.source and question.source.id in answers.dismissed:
            answers.resume.pop(question.source.id, None)
    return answers


def unanswered(ids: list[str]) -> RequestError:
    message = f"The thread is waiting on interrupts {ids}. Answer or cancel each in resume."
    return RequestError(422, "interrupt_pending", message, field="resume")


def _add_answer(answers: Answers, question: PendingInterrupt, entry: ResumeEntry) -> None:
    source, cancelled = question.source, entry.status == "cancelled"
    if not cancelled and _has_expired(question.wire.get("expiresAt")):
        message = f"Interrupt {entry.interrupt_id} has expired, and can only be cancelled."
        raise RequestError(422, "interrupt_expired", message, field="resume")
    if source is None:
        answers.passes_breakpoint = not cancelled
    elif question.approval:
        if cancelled and "reject" not in question.approval.allowed:
            answers.dismissed.add(source.id)
            return
        decision = question.approval.decision(False if cancelled else entry.payload)
        if question.approval.batched:
            answers.resume.setdefault(source.id, {"decisions": []})["decisions"].append(decision)
        else:
            answers.resume[source.id] = _checked(decision, jsonable(source.response_schema), source.id)
    elif not cancelled:
        answers.resume[source.id] = _checked(entry.payload, question.wire.get("responseSchema"), source.id)
    elif source.response_schema is None:
        answers.resume[source.id] = Cancelled(source.id)
    else:
        # LangGraph would fit any value to the schema, and the schema's defaults might approve.
        answers.dismissed.add(source.id)


def _questions(source: Interrupt[Any], calls: list[Json]) -> list[PendingInterrupt]:
    value = jsonable(source.value)
    metadata = {"langgraph": {"raw": value}}
    if asked := approvals.requested(value, jsonable(source.response_schema)):
        ids = [source.id] if len(asked) == 1 else [f"{source.id}:{n}" for n in range(len(asked))]
        return [
            PendingInterrupt({"id": wire_id, **approval.describe(calls, metadata)}, source, approval)
            for wire_id, approval in zip(ids, asked, strict=True)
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
