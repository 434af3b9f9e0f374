"""Tool parts: their input, their output, and the ways in which one waits for the user."""

from ag_ui.core import RunAgentInput

from agui_langgraph.dialects.ai_sdk.content import to_output
from agui_langgraph.dialects.ai_sdk.message import Call, Message, attribution
from agui_langgraph.dialects.append_only import question
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.jsonable import Json, parsed_arguments
from agui_langgraph.protocol.transcript import open_calls


def start(message: Message, event: Json) -> None:
    call = Call(event["toolCallId"], event["toolCallName"], event["parentMessageId"], [])
    message.calls[call.id] = message.unanswered[call.id] = call
    message.send("tool-input-start", toolCallId=call.id, toolName=call.name, providerExecuted=True)


def arguments(message: Message, event: Json) -> None:
    if call := message.unanswered.get(event["toolCallId"]):
        call.arguments.append(event["delta"])
        message.send("tool-input-delta", toolCallId=call.id, inputTextDelta=event["delta"])


def end(message: Message, event: Json) -> None:
    if call := message.unanswered.get(event["toolCallId"]):
        show_input(message, call)


def take_up(message: Message, reply: list[Json], request: RunAgentInput) -> None:
    """Go on with the calls that an earlier run left. The client may lack a part, or show it as waiting."""
    held = {call.id for m in request.messages if m.role == "assistant" for call in m.tool_calls or ()}
    held -= {m.tool_call_id for m in request.messages if m.role == "tool"}
    for made in open_calls(reply):
        caller, function = message.view.caller(made["id"]) or {}, made["function"]
        call = Call(made["id"], function["name"], caller["id"], [function["arguments"]], is_earlier=True)
        message.calls[call.id] = message.unanswered[call.id] = call
        if call.id not in held:
            show_input(message, call)


def show_input(message: Message, call: Call, *, for_client: bool = False) -> None:
    """`onToolCall` fires for a call that is not `providerExecuted`: only once the run has stopped for it."""
    value = parsed_arguments("".join(call.arguments))
    metadata = (message.view.caller(call.id) or {}).get("metadata", {})
    fields = {
        "toolCallId": call.id,
        "toolName": call.name,
        "input": value,
        "providerExecuted": not for_client,
        "providerMetadata": attribution(call.message_id, metadata),
    }
    if isinstance(value, dict):
        message.send("tool-input-available", **fields)
    else:
        message.send("tool-input-error", **fields, errorText="The arguments were not valid JSON.")


def result(message: Message, event: Json) -> None:
    call_id, status = event["toolCallId"], event["metadata"].get("status", "success")
    if call_id not in message.calls:  # an output for an unknown call is fatal
        return
    message.unanswered.pop(call_id, None)
    if status == "success":
        message.send("tool-output-available", toolCallId=call_id, output=to_output(event["content"]))
    elif status == "rejected":
        if not message.calls[call_id].is_earlier:  # a denied part must have an approval
            message.send("tool-approval-request", approvalId=call_id, toolCallId=call_id)
        message.send("tool-output-denied", toolCallId=call_id)
    else:
        _fail(message, call_id, text_of(event["content"]))


def withdraw(message: Message, message_id: str) -> None:
    """End the calls of a message that was rolled back."""
    for call in list(message.unanswered.values()):
        if call.message_id == message_id:
            del message.unanswered[call.id]
            _fail(message, call.id, "The call was withdrawn.")


def hand_over(message: Message, interrupts: list[Json], for_client: list[str]) -> None:
    """Say what the run has stopped for."""
    approvals = set()
    for interrupt in interrupts:
        call_id, metadata = interrupt.get("toolCallId"), interrupt.get("metadata", {})
        if call_id in message.unanswered and "decisions" in metadata:
            approvals.add(call_id)
            message.send("tool-approval-request", approvalId=interrupt["id"], toolCallId=call_id)
        else:
            message.send("data-interrupt", id=interrupt["id"], data=question(interrupt))
    for call in message.unanswered.values():
        if call.id in for_client:
            show_input(message, call, for_client=True)
        # The SDK's rule for sending approvals waits for every call of the step to end,
        # and sends an approval again for as long as its call has not.
        elif call.id not in approvals and (approvals or call.is_earlier):
            _fail(message, call.id, "Waiting for your answer." if interrupts else "The call did not run.")


def _fail(message: Message, call_id: str, text: str) -> None:
    message.send("tool-output-error", toolCallId=call_id, errorText=text)
