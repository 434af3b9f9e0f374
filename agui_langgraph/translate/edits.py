"""Calls that the user edited before approving them. The graph still stores the model's arguments."""

from typing import Any

from langchain_core.messages import ToolMessage

from agui_langgraph.protocol.jsonable import Json, encode, jsonable, parsed_arguments
from agui_langgraph.translate.answers import Answers
from agui_langgraph.translate.output import Output
from agui_langgraph.upstream.edited_calls import split_edit_notice


class Edits:
    def __init__(self, output: Output, answers: Answers) -> None:
        self._view = output.view
        self._answers = answers
        # By the call's id, the `function` that ran.
        self._ran: dict[str, Json] = {}

    def tool_started(self, call_id: str, name: str, arguments: Any) -> None:
        # Middleware may add arguments that are not for the client, so only the user's own words count.
        if self._answers and isinstance(arguments, dict) and self._answers.has_given(jsonable(arguments)):
            self._note(call_id, name, jsonable(arguments))

    def own_result(self, call_id: str, result: ToolMessage) -> ToolMessage:
        """The result without the note that tells the model of an edit."""
        if not self._answers or not (edit := split_edit_notice(result)):
            return result
        self._note(call_id, edit.name, edit.arguments)
        return edit.result

    def amendments(self, amended: dict[str, Json]) -> dict[str, Json]:
        """Adds to `amended`, by id, each message with an edited call as it should end up."""
        amended = dict(amended)
        for call_id, function in self._ran.items():
            caller = self._view.message((self._view.caller(call_id) or {}).get("id", "")) or {}
            if "toolCalls" in caller:
                caller = amended.get(caller["id"], caller)
                calls = [
                    _edited(call, function) if call["id"] == call_id else call for call in caller["toolCalls"]
                ]
                amended[caller["id"]] = caller | {"toolCalls": calls}
        return amended

    def _note(self, call_id: str, name: str, arguments: Json) -> None:
        shown = (self._view.call(call_id) or {}).get("function")
        if shown and (shown["name"], parsed_arguments(shown["arguments"])) != (name, arguments):
            self._ran[call_id] = {"name": name, "arguments": encode(arguments).decode()}


def _edited(call: Json, function: Json) -> Json:
    return call | {"function": function, "metadata": {**call.get("metadata", {}), "edited": True}}
