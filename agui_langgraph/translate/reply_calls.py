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
    is_ended: bool = False


class ReplyCalls:
    """Announces a call once it has its whole name and a unique id. Otherwise it waits for the reply's end."""

    def __init__(self, output: Output, calls: Calls, scope: Scope, open_message: Callable[[], str]) -> None:
        """`open_message` starts the assistant message if it has not started, and returns its id."""
        self._output = output
        self._calls = calls
        self._scope = scope
        self._open_message = open_message
        self._drafts: list[_ArrivingCall] = []
        self._draft_at: dict[int | None, _ArrivingCall] = {}
        # By the model's id.
        self._announced: dict[str, _ArrivingCall] = {}

    def add_fragments(self, chunk: AIMessage) -> None:
        for fragment in getattr(chunk, "tool_call_chunks", ()):
            index, call_id, name = fragment.get("index"), fragment.get("id") or "", fragment.get("name") or ""
            draft = self._draft_at.get(index)
            # Some providers give every call the same index, or none.
            if not draft or (call_id and draft.id and call_id != draft.id) or (index is None and name):
                draft = self._draft_at[index] = _ArrivingCall()
                self._drafts.append(draft)
            draft.id, draft.name = draft.id or call_id, draft.name + name
            if arguments := draft.characters.add(fragment.get("args") or ""):
                draft.unsent.append(arguments)
            # Only chat completions, whose content is a string, may send a name in several pieces.
            if not draft.has_whole_name and draft.name and (draft.unsent or isinstance(chunk.content, list)):
                for earlier in self._drafts[: self._drafts.index(draft) + 1]:
                    earlier.has_whole_name = bool(earlier.name)
                    self._send(earlier)
            self._send(draft)

    def show_provider_call(self, call: Call) -> None:
        """Announce a call that the provider runs, and end it once it has its result."""
        draft = self._announced.get(call.id) or _ArrivingCall(call.id, call.name, has_whole_name=True)
        if draft.is_ended:
            return
        if call.result and call.arguments:
            draft.unsent.append(call.arguments)
        self._send(draft, provider_executed=True)
        if call.result and draft.wire_id:
            self._end(draft)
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
        for draft in self._announced.values():
            self._end(draft)

    def _send(self, draft: _ArrivingCall, *, provider_executed: bool = False) -> None:
        if draft.wire_id is None:
            is_ready = draft.has_whole_name and draft.id and draft.id not in self._announced
            if not (is_ready and self._scope.visibility.shows_call(draft.name)):
                return
            self._announced[draft.id] = draft
            draft.wire_id = self._calls.announce(
                self._scope, self._open_message(), draft.id, draft.name, provider_executed=provider_executed
            )
        if draft.unsent:
            self._calls.add_arguments(draft.wire_id, "".join(draft.unsent))
            draft.unsent.clear()
            draft.has_arguments = True

    def _end(self, draft: _ArrivingCall) -> None:
        if draft.wire_id and not draft.is_ended:
            draft.is_ended = True
            if not draft.has_arguments:
                self._calls.add_arguments(draft.wire_id, "{}")
            self._output.emit({"type": "TOOL_CALL_END", "toolCallId": draft.wire_id})
