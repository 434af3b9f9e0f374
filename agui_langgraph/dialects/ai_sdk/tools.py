"""Tool parts: their input, their output, and the ways in which one waits for the user."""

from agui_langgraph.dialects.ai_sdk.content import to_output
from agui_langgraph.dialects.ai_sdk.message import Call, Message, attribution
from agui_langgraph.jsonable import Json
from agui_langgraph.snapshots import parsed_arguments
from agui_langgraph.threads.content import text_of
from agui_langgraph.transcript import open_calls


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


def take_up(message: Message, reply: list[Json]) -> None:
    """Show the calls that an earlier run left waiting as running, or the client would answer them again."""
    for made in open_calls(reply):
        caller, function = message.view.caller(made["id"]) or {}, made["function"]
        call = Call(made["id"], function["name"], caller["id"], [function["arguments"]], is_earlier=True)
        message.calls[call.id] = message.unanswered[call.id] = call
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


def ask(message: Message, interrupts: list[Json]) -> None:
    approvals = set()
    for interrupt in interrupts:
        call_id = interrupt.get("toolCallId")
        if call_id in message.unanswered and "decisions" in interrupt.get("metadata", {}):
            approvals.add(call_id)
            message.send("tool-approval-request", approvalId=interrupt["id"], toolCallId=call_id)
        else:
            fields = {name: value for name, value in interrupt.items() if name != "metadata"}
            value = interrupt.get("metadata", {}).get("langgraph", {}).get("raw")
            message.send("data-interrupt", id=interrupt["id"], data={**fields, "value": value})
    # The SDK's own `sendAutomaticallyWhen` sends no answer while any call of the step seems to be running.
    for call_id in message.unanswered if approvals else ():
        if call_id not in approvals:
            _fail(message, call_id, "Waiting for another call's approval.")


def _fail(message: Message, call_id: str, text: str) -> None:
    message.send("tool-output-error", toolCallId=call_id, errorText=text)
