"""One transcript from two sources: what was shown, and what the graph's state holds.

What was shown gives the order, the attribution, and all that never reached the state, such as components
and nested agents' messages. The state has the last word on the content of its own messages.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agui_langgraph.convert.content import media_of, to_parts
from agui_langgraph.convert.messages import calls_of, mark_of, reasoning_of, result_status
from agui_langgraph.protocol.errors import Reporter
from agui_langgraph.protocol.ids import model_call_id, unused_id
from agui_langgraph.protocol.jsonable import Json, parsed_arguments, present
from agui_langgraph.protocol.transcript import MEDIA, REMOVED
from agui_langgraph.threads.journal import Journal


@dataclass
class Merged:
    messages: list[Json]
    # The same for the journal, without the content that the state holds.
    notes: list[Json]
    stored: list[str]


def merge(
    shown: list[Json], stored: list[BaseMessage], journal: Journal, reporter: Reporter, agent: str
) -> Merged:
    presenter = _Presenter(shown, journal, reporter, agent)
    presented = {message["id"]: message for message in presenter.present(stored)}
    shown_ids = {message["id"] for message in shown}
    # A stored message that was never shown goes before the next one that was.
    ahead_of: dict[str, list[Json]] = {}
    unshown: list[Json] = []
    for message_id, message in presented.items():
        if message_id not in shown_ids:
            unshown.append(message)
        elif unshown:
            ahead_of[message_id], unshown = unshown, []
    deleted = set(journal.stored) - presented.keys()
    messages = []
    for message in shown:
        if message["id"] not in deleted and message.get("activityType") != REMOVED:
            messages += [*ahead_of.get(message["id"], ()), presented.get(message["id"], message)]
    messages += unshown
    notes = [_note(m, presenter.stored_calls) if m["id"] in presented else m for m in messages]
    return Merged(messages, notes, list(presented))


def _note(message: Json, stored_calls: set[str]) -> Json:
    # A failed tool's text is the one from format_error, not the stored one.
    if message.get("metadata", {}).get("status") == "error":
        return message
    note = {key: value for key, value in message.items() if key != "content"}
    if "toolCalls" in note:
        note["toolCalls"] = [
            {**call, "function": {"name": call["function"]["name"]}} if call["id"] in stored_calls else call
            for call in note["toolCalls"]
        ]
    return note


class _Presenter:
    """Stored messages as AG-UI messages, under the ids and attribution they were shown with."""

    def __init__(self, shown: list[Json], journal: Journal, reporter: Reporter, agent: str) -> None:
        self._shown = {message["id"]: message for message in shown}
        self._shown_results = {m["toolCallId"]: m for m in shown if m["role"] == "tool"}
        self._call_ids = {call["id"] for message in shown for call in message.get("toolCalls", ())}
        self._aliases = journal.aliases
        self._reworded = journal.reworded
        self._hidden = set(journal.hidden)
        self._reporter = reporter
        self._default_agent = agent
        self._awaiting_result: dict[str, Json] = {}
        self._in_crashed_run = False
        self.stored_calls: set[str] = set()

    def present(self, stored: list[BaseMessage]) -> Iterator[Json]:
        for message in stored:
            message_id = self._aliases.get(str(message.id), str(message.id))
            if isinstance(message, AIMessage):
                yield from self._assistant(message, message_id)
            elif isinstance(message, ToolMessage):
                yield from self._result(message, message_id)
            elif isinstance(message, HumanMessage) and self._is_users_own(message, message_id):
                yield {
                    **self._shown.get(message_id, {}),
                    "id": message_id,
                    "role": "user",
                    "content": to_parts(message),
                }

    def _is_users_own(self, message: HumanMessage, message_id: str) -> bool:
        """Graphs write prompts and summaries as human messages too."""
        if message_id in self._shown:
            return True
        if message_id in self._hidden or "lc_source" in message.additional_kwargs:
            return False
        if mark_of(message):
            self._in_crashed_run = True
            return True
        return not self._in_crashed_run

    def _assistant(self, message: AIMessage, message_id: str) -> Iterator[Json]:
        shown, mark = self._shown.get(message_id), mark_of(message)
        metadata = {"agentId": mark.get("agentId") or message.name or self._default_agent}
        text = ""
        if not mark.get("hideText") and message.id not in self._hidden:
            text = self._reworded.get(str(message.id)) or str(message.text)
            if reasoning := reasoning_of(message):
                yield self._beside(f"{message_id}:reasoning", metadata, role="reasoning", content=reasoning)
        calls = self._calls(message, shown, metadata)
        if text or calls or shown:
            base = shown or {
                "id": message_id,
                "role": "assistant",
                "name": metadata["agentId"],
                "metadata": metadata,
            }
            yield present(**{**base, "content": text, "toolCalls": calls or None})
        if not mark.get("hideText") and message.id not in self._hidden and (media := media_of(message)):
            fields = {"role": "activity", "activityType": MEDIA, "content": {"parts": media}}
            yield self._beside(f"{message_id}:media", metadata, **fields)

    def _beside(self, message_id: str, metadata: Json, **fields: object) -> Json:
        return {"id": message_id, "metadata": metadata, **self._shown.get(message_id, {}), **fields}

    def _calls(self, message: AIMessage, shown: Json | None, metadata: Json) -> list[Json]:
        calls = {model_call_id(call["id"]): call for call in (shown or {}).get("toolCalls", ())}
        hidden = mark_of(message).get("hiddenCalls", ())
        for call_id, name, arguments in calls_of(message):
            self._awaiting_result.pop(call_id, None)
            if call_id not in calls:
                if call_id in hidden or f"{message.id}/{call_id}" in self._hidden:
                    continue
                wire_id = unused_id(call_id, self._call_ids)
                self._call_ids.add(wire_id)
                calls[call_id] = {"id": wire_id, "type": "function", "function": {}, "metadata": metadata}
            streamed = calls[call_id]["function"].get("arguments")
            if streamed != arguments and (
                streamed is None or parsed_arguments(streamed) != parsed_arguments(arguments)
            ):
                calls[call_id] = {**calls[call_id], "function": {"name": name, "arguments": arguments}}
            self._awaiting_result[call_id] = calls[call_id]
            self.stored_calls.add(calls[call_id]["id"])
        return [call for call in calls.values() if "arguments" in call["function"]]

    def _result(self, message: ToolMessage, message_id: str) -> Iterator[Json]:
        call = self._awaiting_result.pop(message.tool_call_id, None)
        shown = self._shown.get(message_id) or (call and self._shown_results.get(call["id"]))
        if call and not shown:
            shown = {
                "id": message_id,
                "role": "tool",
                "toolCallId": call["id"],
                "metadata": call.get("metadata", {}),
            }
        if not shown:
            return
        status, metadata = result_status(message), shown.get("metadata", {})
        if status != "error":
            content = self._reworded.get(str(message.id)) or to_parts(message)
            yield {**shown, "content": content, "metadata": {**metadata, "status": status}}
        elif metadata.get("status") == "error" and "content" in shown:
            yield shown
        else:
            yield {
                **shown,
                "content": self._reporter.describe(message),
                "metadata": {**metadata, "status": status},
            }
