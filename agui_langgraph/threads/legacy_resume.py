"""The answers of clients that predate AG-UI's `resume`."""

from ag_ui.core import ResumeEntry

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, parsed_arguments
from agui_langgraph.threads.interrupts import PendingInterrupt


def legacy_resume(forwarded: Json, questions: list[PendingInterrupt]) -> list[ResumeEntry]:
    """`forwardedProps.command.resume` as standard answers."""
    command = forwarded.get("command")
    answer = command.get("resume") if isinstance(command, dict) else None
    if answer is None or not questions:
        return []
    answer = parsed_arguments(answer) if isinstance(answer, str) and answer else answer
    ids = [question.wire["id"] for question in questions]
    payloads = [answer]
    if isinstance(answer, dict) and answer.keys() == set(ids):
        payloads = [answer[interrupt_id] for interrupt_id in ids]
    elif isinstance(answer, dict) and questions[0].approval and isinstance(answer.get("decisions"), list):
        payloads = answer["decisions"]
    elif isinstance(answer, list) and questions[0].approval:
        payloads = answer
    if len(payloads) != len(ids):
        message = f"Interrupts {ids} are pending. Make command.resume an object with an answer under each id."
        raise RequestError(422, "interrupt_pending", message, field="forwardedProps.command.resume")
    return [
        ResumeEntry(interrupt_id=interrupt_id, status="resolved", payload=payload)
        for interrupt_id, payload in zip(ids, payloads, strict=True)
    ]
