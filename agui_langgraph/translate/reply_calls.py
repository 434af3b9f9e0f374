"""The tool calls of one model reply, as their fragments arrive."""

from collections.abc import Callable
from dataclasses import dataclass, field

from langchain_core.messages import AIMessage

from agui_langgraph.convert.calls import Call
from agui_langgraph.convert.text import Characters
from agui_langgraph.protocol.ids import call_key, provider_result_id
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope


@dataclass(slots=True, eq=False)
class _ArrivingCall:
    id: str = ""
    name: str = ""
    has_whole_name: bool = False
    # The id that the client knows the call by. Set when the call is announced.
    wire_id: str | None = None
    unsent: list[str] = field(default_factory=list)
    characters: Characters = field(default_factory=Characters)
    has_arguments: bool = False


class ReplyCalls:
    """Announces a call once it has its whole name and a unique id. Otherwise it waits for the reply's end."""

    def __init__(self, output: Output, calls: Calls, scope: Scope, open_message: Callable[[], str]) -> None:
        """`open_message` starts the assistant message if it has not started, and returns its id."""
        self._output = output
        self._calls = calls
        self._scope = scope
        self._open_message = open_message
        self._in_order: list[_ArrivingCall] = []
        self._by_index: dict[int | None, _ArrivingCall] = {}
        # By the model's id.
        self._announced: dict[str, _ArrivingCall] = {}

    def add_fragments(self, chunk: AIMessage) -> None:
        for fragment in getattr(chunk, "tool_call_chunks", ()):
            index, call_id, name = fragment.get("index"), fragment.get("id") or "", fragment.get("name") or ""
            arriving = self._by_index.get(index)
            # Some providers give every call the same index, or none.
            if (
                not arriving
                or (call_id and arriving.id and call_id != arriving.id)
                or (index is None and name)
            ):
                arriving = self._by_index[index] = _ArrivingCall()
                self._in_order.append(arriving)
            arriving.id, arriving.name = arriving.id or call_id, arriving.name + name
            if arguments := arriving.characters.add(fragment.get("args") or ""):
                arriving.unsent.append(arguments)
            # Only chat completions, whose content is a string, may send a name in several pieces.
            if (
                not arriving.has_whole_name
                and arriving.name
                and (arriving.unsent or isinstance(chunk.content, list))
            ):
                for earlier in self._in_order[: self._in_order.index(arriving) + 1]:
                    earlier.has_whole_name = bool(earlier.name)
                    self._send(earlier)
            self._send(arriving)

    def show_provider_call(self, call: Call) -> None:
        """Announce a call that the provider runs, and end it once it has its result."""
        arriving = self._announced.get(call.id) or _ArrivingCall(call.id, call.name, has_whole_name=True)
        if arriving.wire_id and not self._is_open(arriving.wire_id):
            return
        if call.result and call.arguments:
            arriving.unsent.append(call.arguments)
        self._send(arriving, provider_executed=True)
        if call.result and arriving.wire_id:
            self._end(arriving)
            result = call.result.model_copy(update={"id": provider_result_id(self._open_message(), call.id)})
            self._calls.answer(result, self._scope)

    def finish(self, message_id: str, calls: list[Call]) -> None:
        """Show the calls of the whole message that did not stream."""
        for call in calls:
            if not self._scope.visibility.shows_call(call.name):
                self._output.hide(call_key(message_id, call.id))
            elif call.result:
                self.show_provider_call(call)
            elif call.id not in self._announced:
                self._send(_ArrivingCall(call.id, call.name, has_whole_name=True, unsent=[call.arguments]))

    def close(self) -> None:
        for arriving in self._announced.values():
            self._end(arriving)

    def _send(self, arriving: _ArrivingCall, *, provider_executed: bool = False) -> None:
        if arriving.wire_id is None:
            is_ready = arriving.has_whole_name and arriving.id and arriving.id not in self._announced
            if not (is_ready and self._scope.visibility.shows_call(arriving.name)):
                return
            self._announced[arriving.id] = arriving
            arriving.wire_id = self._calls.announce(
                self._scope,
                self._open_message(),
                arriving.id,
                arriving.name,
                provider_executed=provider_executed,
            )
        if arriving.unsent:
            self._calls.add_arguments(arriving.wire_id, "".join(arriving.unsent))
            arriving.unsent.clear()
            arriving.has_arguments = True

    def _is_open(self, wire_id: str) -> bool:
        return self._output.view.open.has("TOOL_CALL_START", wire_id)

    def _end(self, arriving: _ArrivingCall) -> None:
        if arriving.wire_id and self._is_open(arriving.wire_id):
            if not arriving.has_arguments:
                self._calls.add_arguments(arriving.wire_id, "{}")
            self._output.emit({"type": "TOOL_CALL_END", "toolCallId": arriving.wire_id})
