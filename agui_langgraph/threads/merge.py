"""One turn's transcript from two sources: what was shown, and what the graph's state holds.

What was shown gives the order, the attribution, and all that never reached the state, such as components
and nested agents' messages. The state has the last word on the content of its own messages.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agui_langgraph.convert.calls import Call
from agui_langgraph.convert.content import to_parts
from agui_langgraph.convert.mark import mark_of
from agui_langgraph.convert.messages import result_status
from agui_langgraph.convert.reply import read_reply
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.errors import Reporter
from agui_langgraph.protocol.ids import (
    call_key,
    media_id,
    model_call_id,
    provider_result_id,
    reasoning_id,
    unused_id,
)
from agui_langgraph.protocol.jsonable import Json, parsed_arguments, present
from agui_langgraph.protocol.result import Presentation
from agui_langgraph.protocol.transcript import MEDIA, REMOVED
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.visibility import Visibility, visibility_of_stored


class Merger:
    """Shows stored messages under the ids and attribution that they were streamed with."""

    def __init__(
        self,
        served: ServedGraph,
        reporter: Reporter,
        presentation: Presentation,
        earlier: Sequence[Json] = (),
    ) -> None:
        """`earlier` are the messages of the turns before."""
        self._served = served
        self._reporter = reporter
        self._presentation = presentation
        self._earlier = earlier
        self._shown: dict[str, Json] = {}
        self._shown_results: dict[str, Json] = {}
        self._awaiting_result: dict[str, Json] = {}

    def merge(
        self, shown: Iterable[Json], stored: Iterable[BaseMessage], *, is_unvetted: bool = False
    ) -> list[Json]:
        """A human message counts as the user's only if it was shown: graphs write their prompts that way too.

        `is_unvetted` says that the run was lost before it could record which of its messages are hidden.
        """
        self._shown = {m["id"]: m for m in shown if m.get("activityType") != REMOVED}
        self._shown_results = {m["toolCallId"]: m for m in self._shown.values() if m["role"] == "tool"}
        if is_unvetted and self._served.settings.hide:
            # Only a model's reply carries a mark. One that a hidden node built by hand looks like any other.
            stored = [m for m in stored if m.type != "ai" or mark_of(m) or self._shown_id(m) in self._shown]
        presented = {shown["id"]: shown for message in stored for shown in self._present(message)}
        # A stored message that was never shown goes before the next one that was.
        ahead_of: dict[str, list[Json]] = {}
        unshown: list[Json] = []
        for message_id, message in presented.items():
            if message_id not in self._shown:
                unshown.append(message)
            elif unshown:
                ahead_of[message_id], unshown = unshown, []
        merged: list[Json] = []
        for message_id, message in self._shown.items():
            merged += [*ahead_of.get(message_id, ()), presented.get(message_id, message)]
        return merged + unshown

    def revisions(self, stored: Iterable[BaseMessage]) -> dict[str, Json]:
        """Those earlier messages whose text the graph has changed.

        Tool results are left alone: graphs shorten old ones to save tokens.
        """
        said = [message for message in stored if isinstance(message, HumanMessage | AIMessage)]
        by_id = {message["id"]: message for message in self._earlier} if said else {}
        revised = {}
        for message in said:
            shown = by_id.get(self._shown_id(message))
            if not shown or shown["role"] not in ("user", "assistant"):
                continue
            content = (
                users_content(shown, message)
                if isinstance(message, HumanMessage)
                else self._text(message, read_reply(message).text, self._visibility(message))
            )
            if text_of(content) != text_of(shown.get("content")):
                revised[shown["id"]] = {**shown, "content": content}
        return revised

    @cached_property
    def _call_ids(self) -> set[str]:
        return {call["id"] for message in self._earlier for call in message.get("toolCalls", ())}

    def _shown_id(self, message: BaseMessage) -> str:
        return self._presentation.aliases.get(str(message.id), str(message.id))

    def _visibility(self, message: AIMessage) -> Visibility:
        visibility = visibility_of_stored(message, self._served.settings.hide)
        is_hidden = message.id in self._presentation.hidden
        return replace(visibility, shows_text=False) if is_hidden else visibility

    def _text(self, message: AIMessage, text: str, visibility: Visibility) -> str:
        if not visibility.shows_text:
            return ""
        return self._presentation.reworded.get(str(message.id)) or text

    def _present(self, message: BaseMessage) -> Iterator[Json]:
        shown = self._shown.get(self._shown_id(message))
        if isinstance(message, AIMessage):
            yield from self._assistant(message, shown)
        elif isinstance(message, ToolMessage):
            yield from self._result(message, shown)
        elif isinstance(message, HumanMessage) and shown:
            yield shown if "content" in shown else {**shown, "content": to_parts(message)}

    def _assistant(self, message: AIMessage, shown: Json | None) -> Iterator[Json]:
        message_id, visibility = self._shown_id(message), self._visibility(message)
        shows_text = visibility.shows_text
        agent = (shown or {}).get("name") or mark_of(message).get("agentId") or message.name
        metadata = {"agentId": agent or self._served.name}
        reply = read_reply(message)
        if shows_text and reply.reasoning:
            yield self._beside(reasoning_id(message_id), metadata, role="reasoning", content=reply.reasoning)
        text = self._text(message, reply.text, visibility)
        calls = self._calls(message, reply.calls, shown, metadata, visibility)
        about = reply.metadata if shows_text else {}
        if text or calls or shown:
            base = shown or {"id": message_id, "role": "assistant", "name": metadata["agentId"]}
            fields = {"content": text, "metadata": {**metadata, **about, **base.get("metadata", {})}}
            yield present(**{**base, **fields, "toolCalls": calls or None})
        for call in reply.calls:
            if call.result:
                yield from self._result(
                    call.result.model_copy(update={"id": provider_result_id(message_id, call.id)}), None
                )
        if shows_text and reply.media:
            fields = {"role": "activity", "activityType": MEDIA, "content": {"parts": reply.media}}
            yield self._beside(media_id(message_id), metadata, **fields)

    def _beside(self, message_id: str, metadata: Json, **fields: object) -> Json:
        return {"id": message_id, "metadata": metadata, **self._shown.get(message_id, {}), **fields}

    def _calls(
        self, message: AIMessage, made: list[Call], shown: Json | None, metadata: Json, visibility: Visibility
    ) -> list[Json]:
        calls = {model_call_id(call["id"]): call for call in (shown or {}).get("toolCalls", ())}
        for each in made:
            call_id, name, arguments = each.id, each.name, each.arguments
            self._awaiting_result.pop(call_id, None)
            if call_id not in calls:
                is_hidden = call_key(str(message.id), call_id) in self._presentation.hidden
                if is_hidden or not visibility.shows_call(name):
                    continue
                self._call_ids.update(self._shown_results)
                wire_id = unused_id(call_id, self._call_ids)
                self._call_ids.add(wire_id)
                about = {**metadata, "providerExecuted": True} if each.result else metadata
                calls[call_id] = {"id": wire_id, "type": "function", "function": {}, "metadata": about}
            call = calls[call_id]
            streamed = call["function"].get("arguments")
            if streamed is None or not (_is_edited(call) or _same_arguments(streamed, arguments)):
                calls[call_id] = {**call, "function": {"name": name, "arguments": arguments}}
            self._awaiting_result[call_id] = calls[call_id]
        return [call for call in calls.values() if "arguments" in call["function"]]

    def _result(self, message: ToolMessage, shown: Json | None) -> Iterator[Json]:
        call = self._awaiting_result.pop(message.tool_call_id, None)
        shown = shown or (call and self._shown_results.get(call["id"]))
        if call and not shown:
            fields = {"role": "tool", "toolCallId": call["id"], "metadata": call.get("metadata", {})}
            shown = {"id": self._shown_id(message), **fields}
        if not shown:
            return
        status, metadata = result_status(message), shown.get("metadata", {})
        if status == "success" and metadata.get("status") == "rejected":
            status = "rejected"  # only the run knew of the user's answer
        if call and _is_edited(call) and "content" in shown:
            content = shown["content"]  # the graph's copy opens with LangChain's note to the model
        elif status != "error":
            content = self._presentation.reworded.get(str(message.id)) or to_parts(message)
        elif metadata.get("status") == "error" and "content" in shown:
            content = shown["content"]  # the text from format_error, which has been logged once
        else:
            content = self._reporter.describe(message)
        yield {**shown, "content": content, "metadata": {**metadata, "status": status}}


def users_content(shown: Json, stored: HumanMessage) -> str | list[Json]:
    """What to show of a user's message that the graph may have rewritten, for instance to redact it.

    If all the user's words are still there, the graph has put a prompt around them, which stays private.
    """
    said, content = shown.get("content", ""), to_parts(stored)
    return said if text_of(said).strip() in text_of(content) else content


def _is_edited(call: Json) -> bool:
    """The graph keeps the arguments that the model chose. The user is shown those that ran."""
    return bool(call.get("metadata", {}).get("edited"))


def _same_arguments(ours: str, theirs: str) -> bool:
    return ours == theirs or parsed_arguments(ours) == parsed_arguments(theirs)
