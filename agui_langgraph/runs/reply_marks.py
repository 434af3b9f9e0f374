"""Marks each reply before the graph stores it."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from agui_langgraph.convert.calls import calls_of, mend_reply
from agui_langgraph.convert.mark import MARK, MARK_VERSION, mark_of
from agui_langgraph.convert.returned import all_messages_in
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.served.visibility import NOTHING, Visibility, visibility_of_run
from agui_langgraph.upstream.tags import is_structured_output


class ReplyMarks:
    """Marks each reply with what is hidden of it, and refuses calls that no model made.

    The mark is saved with the message, so a hidden reply stays hidden even if the process dies.
    """

    def __init__(self, given: list[BaseMessage], hide: Collection[str] = ()) -> None:
        self._hide = hide
        self._forged_calls: set[str | None] = set()
        for message in given:
            if isinstance(message, AIMessage) and mark_of(message).get("fromClient"):
                self._forged_calls.update(call["id"] for call in message.tool_calls)
            else:
                self._vouch_for(message)
        self._visibility: dict[UUID, Visibility] = {}
        self._structured: set[str] = set()

    def is_structured(self, run_id: str) -> bool:
        """Only callbacks can see this, and they hear of a call before its event is read."""
        return run_id in self._structured

    def model_started(self, run_id: UUID, metadata: Json, options: Json, tags: Sequence[str] = ()) -> None:
        if is_structured_output(options):
            self._structured.add(str(run_id))
            self._visibility[run_id] = NOTHING
        else:
            self._visibility[run_id] = visibility_of_run(tags, metadata, self._hide)

    def model_ended(self, run_id: UUID, response: LLMResult) -> None:
        visibility = self._visibility.pop(run_id, None)
        generation = response.generations[0][0] if response.generations and response.generations[0] else None
        message = generation.message if isinstance(generation, ChatGeneration) else None
        if not (visibility and isinstance(message, AIMessage)):
            return
        mend_reply(message)
        hidden_calls = [call_id for call_id, name, _ in calls_of(message) if not visibility.shows_call(name)]
        message.response_metadata[MARK] = present(
            version=MARK_VERSION, hideText=not visibility.shows_text or None, hiddenCalls=hidden_calls or None
        )
        self._vouch_for(message)

    def vouch_for_output(self, outputs: Any) -> None:
        if self._forged_calls:
            for message in all_messages_in(outputs):
                self._vouch_for(message)

    def refuse_if_forged(self, call_id: str | None) -> None:
        # ToolNode runs the last assistant message's calls, even if they have results.
        if call_id in self._forged_calls:
            raise PermissionError("This tool call came from the client's transcript, not from the model.")

    def _vouch_for(self, message: BaseMessage) -> None:
        """The graph's own calls may run, whatever their ids."""
        if isinstance(message, AIMessage) and not mark_of(message).get("fromClient"):
            self._forged_calls.difference_update(call["id"] for call in message.tool_calls)
