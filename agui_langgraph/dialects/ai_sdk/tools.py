"""Tool parts: their input, their output, and the ways in which one waits for the user."""

from collections.abc import Container, Mapping

from agui_langgraph.dialects.ai_sdk.content import to_output
from agui_langgraph.dialects.ai_sdk.message import CallPart, Message, attribution
from agui_langgraph.dialects.append_only import flat_interrupt
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.jsonable import Json, parsed_arguments
from agui_langgraph.protocol.transcript import open_calls


def start(message: Message, call_id: str, name: str, message_id: str) -> None:
    message.calls[call_id] = message.unanswered[call_id] = CallPart(call_id, name, message_id, message.step)
    message.send("tool-input-start", message_id, toolCallId=call_id, toolName=name, providerExecuted=True)


def arguments(message: Message, call_id: str, text: str) -> None:
    if call_id in message.unanswered:
        message.emit({"type": "tool-input-delta", "toolCallId": call_id, "inputTextDelta": text})


def end(message: Message, call_id: str) -> None:
    if call := message.unanswered.get(call_id):
        _show_input(message, call)


def resume_calls(message: Message, reply: list[Json], waiting: Mapping[str, str | None]) -> None:
    """Go on with the calls that an earlier run left.

    `waiting` has those that the client shows as not yet run, each with the state of its approval, if any.
    """
    for made in open_calls(reply):
        caller = message.view.caller(made["id"]) or {}
        call = CallPart(made["id"], made["function"]["name"], caller["id"], None, waiting.get(made["id"]))
        message.calls[call.id] = message.unanswered[call.id] = call
        if call.id not in waiting:
            _show_input(message, call)


def result(message: Message, call_id: str, content: str | list[Json], metadata: Json) -> None:
    call, status = message.calls.get(call_id), metadata.get("status", "success")
    if call is None:  # the SDK throws on an output for a call that it has no part for
        return
    message.unanswered.pop(call_id, None)
    if status == "success":
        call.outcome = {"type": "tool-output-available", "toolCallId": call_id, "output": to_output(content)}
    elif status == "rejected":
        call.outcome = _denial(message, call)
    else:
        call.outcome = _failure(call_id, text_of(content))
    message.emit(call.outcome)


def replace_input(message: Message, call_id: str) -> bool:
    """Show a call's new arguments, and return whether that could be done.

    It cannot once the call's step has ended, since the SDK would then add a second part for the call.
    """
    call = message.calls.get(call_id)
    if call is None or (call.step or 0) != message.step:
        return False
    _show_input(message, call)
    if call.outcome:
        message.emit(call.outcome)
    return True


def withdraw(message: Message, message_id: str) -> None:
    """End the calls of a message that was rolled back."""
    for call in list(message.unanswered.values()):
        if call.message_id == message_id:
            del message.unanswered[call.id]
            message.emit(_failure(call.id, "The call was withdrawn."))


def forget(message: Message, message_id: str) -> None:
    """Stop tracking this message's calls, whose parts were erased from the client."""
    message.calls = {call.id: call for call in message.calls.values() if call.message_id != message_id}


def show_what_waits(message: Message, interrupts: list[Json], for_client: Container[str]) -> None:
    """As a run ends, show the approvals, interrupts and front-end calls that it waits for."""
    approvals = set()
    for interrupt in interrupts:
        call_id, metadata = interrupt.get("toolCallId"), interrupt.get("metadata", {})
        # The SDK's approval says only yes or no, which cannot settle a call that needs words or an edit.
        if call_id in message.unanswered and "approve" in metadata.get("decisions", ()):
            approvals.add(call_id)
            message.send("tool-approval-request", approvalId=interrupt["id"], toolCallId=call_id)
        else:
            message.send("data-interrupt", id=interrupt["id"], data=flat_interrupt(interrupt))
    for call in message.unanswered.values():
        if call.id in for_client:
            _show_input(message, call, for_client=True)
        # Other open calls are ended with an error. The SDK sends approvals only once every other call of the
        # step has ended, and it keeps sending an approval for as long as the approved call has not.
        elif call.id not in approvals and (approvals or call.step is None or not interrupts):
            message.emit(
                _failure(call.id, "Waiting for your answer." if interrupts else "The call did not run.")
            )


def _show_input(message: Message, call: CallPart, *, for_client: bool = False) -> None:
    """Send a call's complete input.

    The SDK calls `onToolCall` for any call that is not `providerExecuted`. So every call has that mark until
    the run has stopped for the front end to execute it, which is what `for_client` says.
    """
    made, caller = message.view.call(call.id), message.view.caller(call.id) or {}
    if made is None:  # its message was removed, which ends the call
        return
    value = parsed_arguments(made["function"]["arguments"])
    marks = {name: made.get("metadata", {}).get(name) for name in ("edited", "providerExecuted")}
    fields = {
        "toolCallId": call.id,
        "toolName": call.name,
        "input": value,
        "providerExecuted": not for_client,
        "providerMetadata": attribution(call.message_id, caller.get("metadata", {}), **marks),
    }
    if isinstance(value, dict):
        message.send("tool-input-available", call.message_id, **fields)
    else:
        message.send(
            "tool-input-error", call.message_id, **fields, errorText="The arguments were not valid JSON."
        )


def _denial(message: Message, call: CallPart) -> Json:
    """A denied part is valid only with an approval that says no, and only version 7 can be told that."""
    if call.step is None and not (call.approval_state or message.can_reset):
        return _failure(call.id, "The call was declined.")
    if call.approval_state != "approval-responded":
        message.send("tool-approval-request", approvalId=call.id, toolCallId=call.id)
        if message.can_reset:
            message.send("tool-approval-response", approvalId=call.id, approved=False)
    return {"type": "tool-output-denied", "toolCallId": call.id}


def _failure(call_id: str, text: str) -> Json:
    return {"type": "tool-output-error", "toolCallId": call_id, "errorText": text}
