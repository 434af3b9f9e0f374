"""Taking back what was shown."""

from agui_langgraph.protocol.errors import logger
from agui_langgraph.protocol.events import Custom
from agui_langgraph.protocol.ids import reply_ids
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.transcript import REMOVED, ROLLBACK
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.components import Components
from agui_langgraph.translate.model_calls import ModelCalls
from agui_langgraph.translate.output import Output, agent_of
from agui_langgraph.translate.scopes import Scope, Scopes
from agui_langgraph.ui.changes import Retract

# The library's own reasons: another attempt took its place, its node stored another reply instead, or it was
# a step on the way to the turn's answer.
RETRIED = "retried"
REPLACED = "replaced"
WORKING = "working"


class Rollback:
    def __init__(
        self, output: Output, scopes: Scopes, models: ModelCalls, calls: Calls, components: Components
    ) -> None:
        self._output = output
        self._calls = calls
        self._components = components
        self._scopes = scopes
        self._models = models
        # Retracted assistant messages, with the ids of their calls.
        self.retracted: dict[str, list[str]] = {}

    def request(self, request: Retract, scope: Scope) -> None:
        view, reason = self._output.view, request.reason
        message = view.message(self._output.shown_id(request.id))
        if component := self._components.get(request.id):
            self._announce(component.message, reason, soft=request.soft)
            if request.soft:
                component.mark("superseded", reason)
            else:
                self._components.remove(component.id)
        elif message and message["role"] == "assistant":
            self._silence(message["id"])
            if request.soft:
                self._announce(message, reason, soft=True)
                self._output.annotate(message, {"status": "superseded", "reason": reason})
            else:
                self.take_back(message["id"], reason)
        elif not message or message.get("activityType") != REMOVED:
            logger.warning(
                "ui.rollback in %r: %r is no component or assistant message.", scope.name, request.id
            )

    def take_back(self, message_id: str, reason: str) -> None:
        """Retract a component, or a reply with all that came of it. Nothing happens if it is gone already."""
        message = self._output.view.message(message_id) or {"id": message_id}
        self._retract_all(self._with_dependants(message), reason)

    def abandon(self, made: dict[str, Scope]) -> None:
        """Retract an attempt's work, except for components that something else has replaced since."""
        current = self._scopes.root.made
        self._retract_all([key for key, maker in made.items() if current[key] is maker], RETRIED)
        self._components.undo(made)

    def _with_dependants(self, message: Json) -> list[str]:
        """A message with its reasoning and media, and all that came of its tool calls."""
        ids = list(reply_ids(message["id"]))
        call_ids = set(_call_ids(message))
        for other in self._output.view.messages() if call_ids else ():
            about = other.get("metadata", {})
            if call_ids & {other.get("toolCallId"), about.get("toolCallId"), about.get("parentToolCallId")}:
                ids.append(other["id"])
                call_ids.update(_call_ids(other))
        return ids

    def _retract_all(self, ids: list[str], reason: str) -> None:
        # Last first, so that a result goes before its call and a child before its parent.
        for message_id in reversed(ids):
            self._silence(message_id)
            message = self._output.view.message(message_id)
            if not message or message.get("activityType") == REMOVED:
                continue
            component = self._components.get(message_id) if message["role"] == "activity" else None
            if component and reason == RETRIED and self._components.restore(component.id):
                continue
            self._announce(message, reason, soft=False)
            if component:
                self._components.remove(component.id)
            else:
                self._retract_message(message)

    def _retract_message(self, message: Json) -> None:
        if message["role"] == "tool":
            self._calls.reopen(message["toolCallId"])
        elif message["role"] == "assistant":
            call_ids = self.retracted[message["id"]] = _call_ids(message)
            self._calls.forget(call_ids)
        self._output.remove(message)

    def _announce(self, message: Json, reason: str, *, soft: bool) -> None:
        event: Custom = {
            "type": "CUSTOM",
            "name": ROLLBACK,
            "value": {"messageId": message["id"], "reason": reason, "soft": soft},
            "metadata": {"agentId": agent_of(message)},
        }
        if subagent := self._output.view.subagent_of({"type": "CUSTOM", "messageId": message["id"]}):
            event["subagentRunId"] = subagent
        self._output.emit(event)

    def _silence(self, message_id: str) -> None:
        if maker := self._scopes.root.made.get(message_id):
            self._models.silence(maker)


def _call_ids(message: Json) -> list[str]:
    return [call["id"] for call in message.get("toolCalls", ())]
