"""A run as the chunks of one assistant message."""

import math
import time
from collections.abc import Callable, Iterable
from functools import partial

from agui_langgraph.dialects.ai_sdk import data, ids, text, tools
from agui_langgraph.dialects.ai_sdk.message import Message
from agui_langgraph.dialects.append_only import AppendOnlyEvents
from agui_langgraph.dialects.base import Frame, Subscription, Writer
from agui_langgraph.log.entries import TERMINAL, Entry
from agui_langgraph.protocol.jsonable import Json, present

_TELLINGS: dict[str, Callable[[Message, Json], None]] = {
    "TEXT_MESSAGE_START": text.start,
    "TEXT_MESSAGE_CONTENT": partial(text.delta, "text"),
    "TEXT_MESSAGE_END": text.end,
    "REASONING_MESSAGE_START": text.start,
    "REASONING_MESSAGE_CONTENT": partial(text.delta, "reasoning"),
    "REASONING_MESSAGE_END": text.end,
    "REASONING_ENCRYPTED_VALUE": data.signature,
    "ROLLED_BACK": text.rolled_back,
    "REPLACED": text.replaced,
    "TOOL_CALL_START": tools.start,
    "TOOL_CALL_ARGS": tools.arguments,
    "TOOL_CALL_END": tools.end,
    "TOOL_CALL_RESULT": tools.result,
    "ACTIVITY_SNAPSHOT": data.component,
    "ACTIVITY_DELTA": data.component_patch,
    "UNMOUNTED": data.unmounted,
    "STATE_SNAPSHOT": data.state,
    "STATE_DELTA": data.state_patch,
    "CUSTOM": data.custom,
}
_TOTALS = ("inputTokens", "outputTokens", "totalTokens")


class AiSdkWriter(Writer):
    holds_back = True

    def __init__(self, subscription: Subscription) -> None:
        self._reading = subscription
        self._run = AppendOnlyEvents(subscription)
        self._message = Message(self._run.view)

    def open(self) -> list[Frame]:
        message, run_id = self._message, self._reading.info.run_id
        metadata = {"runId": run_id, "interruptIds": []}
        message.send("start", messageId=ids.message_id(run_id), messageMetadata=metadata)
        # A client that resumes empties its message. One that continues it has the earlier runs' parts.
        if request := self._reading.request:
            tools.take_up(message, self._run.reply(), request)
        # Without a new step, the SDK would send the same tool outputs again for ever.
        if not message.unanswered:
            message.send("start-step")
        return self._tell(self._run.opening(redraw=request is None))

    def write(self, entry: Entry) -> list[Frame]:
        return self._tell(self._run.events(entry))

    def release(self) -> tuple[list[Frame], float]:
        throttle = self._message.throttle
        throttle.release(time.monotonic())
        return self._message.take(), throttle.next_due()

    def _tell(self, events: Iterable[Json]) -> list[Frame]:
        message = self._message
        for event in events:
            if tell := _TELLINGS.get(event["type"]):
                tell(message, event)
            elif event["type"] in TERMINAL:
                self._end(event)
        return message.take()

    def _end(self, event: Json) -> None:
        message, outcome = self._message, event.get("outcome", {})
        text.cut_short(message)
        message.throttle.release(math.inf)
        interrupts = outcome.get("interrupts", [])
        if outcome:
            tools.hand_over(message, interrupts, outcome.get("pendingToolCallIds", []))
        message.send("finish-step")
        metadata = present(usage=_usage(event), interruptIds=[interrupt["id"] for interrupt in interrupts])
        # The client reads nothing after an error.
        message.send("message-metadata", messageMetadata=metadata)
        if event["type"] == "RUN_ERROR":
            message.send("error", errorText=event["message"])
        elif outcome["type"] == "cancelled":
            message.send("abort")
        else:
            reason = "tool-calls" if message.unanswered else "other" if interrupts else "stop"
            message.send("finish", finishReason=reason)
        message.chunks.append(b"[DONE]")


def _usage(event: Json) -> Json | None:
    models = event.get("usage")
    if not models:
        return None
    return {**{name: sum(model.get(name, 0) for model in models) for name in _TOTALS}, "models": models}
