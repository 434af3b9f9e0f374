"""Marks each reply before the graph stores it."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from agui_langgraph.convert.messages import MARK, MARK_VERSION, calls_of, mark_of
from agui_langgraph.convert.returned import messages_in
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.upstream import copilotkit


class ReplyMarks:
    """Marks each reply with its agent and what is hidden of it, and refuses calls that no model made."""

    def __init__(self, given: list[BaseMessage], hide: Collection[str] = ()) -> None:
        self._hide = hide
        self._forged_calls: set[str | None] = set()
        for message in given:
            if isinstance(message, AIMessage) and mark_of(message).get("fromClient"):
                self._forged_calls.update(call["id"] for call in message.tool_calls)
            else:
                self._vouch_for(message)
        self._marks: dict[str, Json] = {}
        self._metadata: dict[UUID, Json] = {}

    def mark_for(self, run_id: str) -> Json:
        return self._marks.pop(run_id, {})

    def is_structured(self, run_id: str) -> bool:
        return bool(self.mark_for(run_id).get("structured"))

    def model_started(self, run_id: UUID, metadata: Json, options: Json, tags: Sequence[str] = ()) -> None:
        mark = self._marks[str(run_id)] = {"version": MARK_VERSION, "agentId": None}
        # Only callbacks can see this; the event does not have it.
        if "ls_structured_output_format" in options:
            mark["structured"] = True
        self._metadata[run_id] = {**metadata, MARK: mark}

    def model_ended(self, run_id: UUID, response: LLMResult) -> None:
        metadata = self._metadata.pop(run_id, None)
        generation = response.generations[0][0] if response.generations and response.generations[0] else None
        if not (
            metadata and isinstance(generation, ChatGeneration) and isinstance(generation.message, AIMessage)
        ):
            return
        mark = generation.message.response_metadata[MARK] = metadata[MARK]
        structured = "structured" in mark
        if structured or not copilotkit.shows_text(metadata):
            mark["hideText"] = True
        self._vouch_for(generation.message)
        for call_id, name, _ in calls_of(generation.message):
            if structured or not copilotkit.shows_call(metadata, name):
                mark.setdefault("hiddenCalls", []).append(call_id)

    def vouch_for_output(self, outputs: Any) -> None:
        for message in messages_in(outputs) if self._forged_calls else ():
            self._vouch_for(message)

    def refuse_if_forged(self, call_id: str | None) -> None:
        # ToolNode runs the last assistant message's calls, even if they have results.
        if call_id in self._forged_calls:
            raise PermissionError("This tool call came from the client's transcript, not from the model.")

    def _vouch_for(self, message: BaseMessage) -> None:
        """The graph's own calls may run, whatever their ids."""
        if isinstance(message, AIMessage) and not mark_of(message).get("fromClient"):
            self._forged_calls.difference_update(call["id"] for call in message.tool_calls)
