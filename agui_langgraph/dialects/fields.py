"""The pieces of a `RunAgentInput` that several dialects build."""

from typing import Any

from ag_ui.core import PROTOCOL_VERSION, ResumeEntry, RunAgentInput

from agui_langgraph.protocol.forwarded import forwarded_props
from agui_langgraph.protocol.jsonable import Json, present


def validated(fields: Any) -> RunAgentInput:
    """Drops unknown fields. Otherwise `toolCalls` on a user message would reach later code unvalidated."""
    return RunAgentInput.model_validate(fields, extra="ignore")


def run_input(body: Json, thread_id: Any, run_id: Any, messages: Any) -> RunAgentInput:
    """A request with these AG-UI messages, and with the body's fields that have AG-UI's optional names."""
    tools, resume = body.get("tools"), body.get("resume")
    if isinstance(tools, dict):  # by name, as JavaScript libraries keep them
        tools = [with_defaults(tool, name=name) for name, tool in tools.items()]
    return validated(
        {
            "protocolVersion": PROTOCOL_VERSION,
            "threadId": thread_id,
            "runId": run_id,
            "messages": messages,
            "tools": _each_with_defaults(tools, description=""),
            "resume": _each_with_defaults(resume, status="resolved"),
            **present(**{name: body.get(name) for name in ("state", "context", "forwardedProps")}),
        }
    )


def stated_intent(request: RunAgentInput) -> Any:
    return forwarded_props(request).get("intent")


def has_answers(request: RunAgentInput) -> bool:
    """Whether the request answers an interrupt, or uses a component."""
    return bool(request.resume) or "action" in forwarded_props(request)


def forward(request: RunAgentInput, **defaults: Any) -> None:
    """Add to `forwardedProps` what the client did not put there itself."""
    if request.forwarded_props is None or isinstance(request.forwarded_props, dict):
        request.forwarded_props = with_defaults(request.forwarded_props or {}, **present(**defaults))


def dismiss_interrupts(request: RunAgentInput) -> None:
    """Let a new user message cancel the interrupts that are waiting, where AG-UI would refuse it."""
    if not request.resume and request.messages and request.messages[-1].role == "user":
        request.resume = [ResumeEntry(interrupt_id="*", status="cancelled")]


def media_part(source_type: str, value: Any, mime_type: Any, filename: Any) -> Json:
    kind = str(mime_type).lower().partition("/")[0]
    return present(
        type=kind if kind in ("image", "audio", "video") else "document",
        source={"type": source_type, "value": value, "mimeType": mime_type},
        metadata={"filename": filename} if filename else None,
    )


def with_defaults(item: Any, **defaults: Any) -> Any:
    """Fill in missing or null fields. Anything but an object is returned as is, for validation to refuse."""
    if not isinstance(item, dict):
        return item
    return item | {name: value for name, value in defaults.items() if item.get(name) is None}


def _each_with_defaults(items: Any, **defaults: Any) -> Any:
    return [with_defaults(item, **defaults) for item in items] if isinstance(items, list) else items
