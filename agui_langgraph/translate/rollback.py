"""Taking back what was shown."""

from collections.abc import Callable

from agui_langgraph.protocol.errors import logger
from agui_langgraph.protocol.ids import model_call_id, reply_ids
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.snapshots import removal
from agui_langgraph.protocol.transcript import REMOVED
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.components import Components
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.ui.changes import Retract

RETRIED = "retried"


class Rollback:
    def __init__(
        self, output: Output, calls: Calls, components: Components, silence: Callable[[str], None]
    ) -> None:
        """`silence` closes a message if it is still streaming."""
        self._output = output
        self._calls = calls
        self._components = components
        self._silence = silence
        # Retracted assistant messages, with the ids of their calls.
        self._retracted: dict[str, list[str]] = {}

    def request(self, request: Retract, scope: Scope) -> None:
        view, reason = self._output.view, request.reason
        message = view.message(self._output.aliases.get(request.id, request.id))
        if component := self._components.get(request.id):
            self._announce(component.message, reason, soft=request.soft)
            if request.soft:
                component.mark("superseded", reason)
            else:
                self._components.remove(component.id)
        elif message and message["role"] == "assistant":
            self._silence(message["id"])
            if request.soft:
                self._supersede(message, reason)
            else:
                self._retract_all(self._with_dependants(message), reason)
        elif not message or message.get("activityType") != REMOVED:
            logger.warning(
                "ui.rollback in %r: %r is no component or assistant message.", scope.name, request.id
            )

    def abandon(self, made: dict[str, Scope], root: Scope) -> None:
        """Retract an attempt's work, except for components that something else has replaced since."""
        self._retract_all([key for key, maker in made.items() if root.made[key] is maker], RETRIED)

    def close(self) -> None:
        """Keep what the graph stores of retracted messages out of the thread's history."""
        aliases = self._output.aliases
        # Left until now, since a retry can store another message under the same id.
        for stored_id in (*self._retracted, *aliases):
            if (calls := self._retracted.get(aliases.get(stored_id, stored_id))) is not None:
                self._output.hidden |= {stored_id, *(f"{stored_id}/{model_call_id(call)}" for call in calls)}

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
            call_ids = self._retracted[message["id"]] = _call_ids(message)
            for call in self._calls.unanswered():
                if call.id in call_ids:
                    self._calls.forget(call)
        self._output.emit(removal(message))

    def _supersede(self, message: Json, reason: str) -> None:
        self._announce(message, reason, soft=True)
        # Opening a message again is the only way to change its metadata.
        agent, target = _agent(message), {"messageId": message["id"]}
        start = {"role": "assistant", "name": agent, "metadata": {"agentId": agent}}
        self._output.emit({"type": "TEXT_MESSAGE_START", **target, **start})
        self._output.emit(
            {"type": "TEXT_MESSAGE_END", **target, "metadata": {"status": "superseded", "reason": reason}}
        )

    def _announce(self, message: Json, reason: str, *, soft: bool) -> None:
        value = {"messageId": message["id"], "reason": reason, "soft": soft}
        self._output.emit(
            {
                "type": "CUSTOM",
                "name": "agui.rollback",
                "value": value,
                "metadata": {"agentId": _agent(message)},
            }
        )


def _call_ids(message: Json) -> list[str]:
    return [call["id"] for call in message.get("toolCalls", ())]


def _agent(message: Json) -> str:
    return str(message.get("metadata", {}).get("agentId", "unknown"))
