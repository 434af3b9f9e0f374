"""A run as the chunks of one assistant message."""

import math
import time

from ag_ui.core import AssistantMessage, RunAgentInput

from agui_langgraph.dialects import redraw
from agui_langgraph.dialects.ai_sdk import text, tools
from agui_langgraph.dialects.ai_sdk.drawing import closing_metadata, draw, inner_ids
from agui_langgraph.dialects.ai_sdk.message import Message
from agui_langgraph.dialects.ai_sdk.unfold import APPROVAL_STATE
from agui_langgraph.dialects.append_only import AppendOnlyWriter
from agui_langgraph.dialects.base import Frame, Subscription
from agui_langgraph.dialects.events import AppendOnlyEvent
from agui_langgraph.protocol.events import Terminal
from agui_langgraph.protocol.ids import ui_message_id
from agui_langgraph.protocol.jsonable import Json, present

_TOTALS = ("inputTokens", "outputTokens", "totalTokens")


class AiSdkWriter(AppendOnlyWriter):
    holds_back = True

    def __init__(self, subscription: Subscription) -> None:
        super().__init__(subscription)
        major = subscription.query.get("sdk", "")
        self._message = Message(self.view, can_reset=major.isdecimal() and len(major) < 4 and int(major) >= 7)
        # Redraw the reply so far, unless the client sent it to us in a request to continue that message.
        run_id = subscription.info.run_id
        self.redraws = subscription.request is None or ui_message_id(run_id) == run_id

    def handle(self, event: AppendOnlyEvent) -> None:
        match event["type"]:
            case "RUN_STARTED":
                self._start(event["runId"])
            case "RUN_FINISHED" | "RUN_ERROR":
                self._end(event)
            case "MARKED_INNER":  # at once, since the client may leave before the run ends
                inner = inner_ids(self.view.last_turn())
                self._message.send("message-metadata", messageMetadata={"innerIds": inner})
            case _:
                draw(self._message, event)

    def take_frames(self) -> list[Frame]:
        chunks, self._message.chunks = self._message.chunks, []
        return [(chunk, None) for chunk in chunks]

    def release(self) -> tuple[list[Frame], float]:
        message = self._message
        message.throttle.release(time.monotonic())
        message.redraw_step()
        return self.take_frames(), message.throttle.next_due()

    def _start(self, run_id: str) -> None:
        message, metadata = self._message, {"runId": run_id, "interruptIds": []}
        message.send("start", messageId=ui_message_id(run_id), messageMetadata=metadata)
        if self.subscription.request and not self.redraws:
            self._continue(self.subscription.request)
        # Without a new step, the SDK would send the same tool outputs again for ever.
        if not message.unanswered:
            message.start_step()

    def _continue(self, request: RunAgentInput) -> None:
        """Bring the message that the client sent in line with the reply that the run starts from."""
        turn = max((n for n, sent in enumerate(request.messages) if sent.role == "user"), default=-1)
        held = request.messages[turn + 1 :]
        calls = [call for m in held if isinstance(m, AssistantMessage) for call in m.tool_calls or ()]
        ended = {m.tool_call_id for m in held if m.role == "tool"}
        waiting = {c.id: (c.metadata or {}).get(APPROVAL_STATE) for c in calls if c.id not in ended}
        tools.resume_calls(self._message, self.turn(), waiting)
        # A retry drops what the failed step had shown, so take that back. Only messages with an `agentId`
        # came from this server. Any others are the app's own, and stay.
        for sent in held:
            metadata = sent.metadata or {}
            if "agentId" in metadata and self.view.message(sent.id) is None:
                gone = redraw.rolled_back({"id": sent.id, "metadata": metadata}, "retried", soft=False)
                text.rolled_back(self._message, gone)

    def _end(self, event: Terminal) -> None:
        message = self._message
        outcome = event["outcome"] if event["type"] == "RUN_FINISHED" else {}
        interrupts, for_client = outcome.get("interrupts", []), outcome.get("pendingToolCallIds", [])
        message.throttle.release(math.inf)
        message.redraw_step()
        if outcome:
            tools.show_what_waits(message, interrupts, set(for_client))
        message.send("finish-step")
        metadata = closing_metadata(self.turn(), interrupts) | present(usage=_usage(event.get("usage")))
        # The client reads nothing after an error.
        message.send("message-metadata", messageMetadata=metadata)
        if event["type"] == "RUN_ERROR":
            message.send("error", errorText=event["message"])
        elif outcome["type"] == "cancelled":
            message.send("abort")
        else:
            waits_for_calls = for_client or (interrupts and message.unanswered)
            reason = "tool-calls" if waits_for_calls else "other" if interrupts else "stop"
            # The SDK has no name for an empty reply.
            message.send(
                "finish", finishReason=metadata.get("finishReason", reason).replace("empty", "other")
            )
        message.chunks.append(b"[DONE]")


def _usage(models: list[Json] | None) -> Json | None:
    if not models:
        return None
    return {**{name: sum(model.get(name, 0) for model in models) for name in _TOTALS}, "models": models}
