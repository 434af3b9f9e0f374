"""Text, reasoning and source parts, and what becomes of them afterwards."""

from agui_langgraph.dialects.ai_sdk import tools
from agui_langgraph.dialects.ai_sdk.message import Message, attribution
from agui_langgraph.dialects.events import AboutMessage, RolledBack, TextReplaced
from agui_langgraph.protocol.ids import reasoning_id, reply_id, ui_source_id
from agui_langgraph.protocol.jsonable import Json, present


def start(message: Message, message_id: str) -> None:
    """The part waits for its first delta, since a message may have only tool calls."""
    message.begin_model_call(reply_id(message_id))


def delta(message: Message, kind: str, message_id: str, text: str) -> None:
    """`kind` is `text` or `reasoning`."""
    if message_id not in message.open_parts:
        message.open_parts.add(message_id)
        origin = attribution(message_id, _metadata(message, message_id))
        message.send(f"{kind}-start", message_id, id=message_id, providerMetadata=origin)
    message.emit({"type": f"{kind}-delta", "id": message_id, "delta": text})


def end(message: Message, kind: str, message_id: str, added: Json) -> None:
    """`added` is the metadata that came with the end."""
    if message_id in message.open_parts:
        message.open_parts.remove(message_id)
        has_news = not added.keys().isdisjoint(("status", "finishReason", "refusal"))
        origin = attribution(message_id, _metadata(message, message_id)) if has_news else None
        message.send(f"{kind}-end", **present(id=message_id, providerMetadata=origin))
    _sources(message, message_id, added.get("citations", []))


def _sources(message: Message, message_id: str, citations: list[Json]) -> None:
    """One part for each source, with all the spans of the text that it supports."""
    by_source: dict[str, list[Json]] = {}
    for citation in citations:
        by_source.setdefault(citation.get("url") or citation.get("title") or "", []).append(citation)
    for number, cited in enumerate(by_source.values(), 1):
        spans = [
            {name: each[name] for name in ("start", "end", "citedText") if name in each} for each in cited
        ]
        origin = attribution(message_id, _metadata(message, message_id), spans=list(filter(None, spans)))
        fields = {"sourceId": ui_source_id(message_id, number), "providerMetadata": origin}
        url, title = cited[0].get("url"), cited[0].get("title")
        if url:
            message.send("source-url", message_id, **fields, **present(url=url, title=title))
        else:
            message.send(
                "source-document", message_id, **fields, mediaType="text/plain", title=title or "Document"
            )


def rolled_back(message: Message, event: RolledBack) -> None:
    message_id, is_erased = event["messageId"], False
    if not event["soft"]:
        if message_id in message.open_parts:
            end(message, "reasoning" if message_id.endswith(reasoning_id("")) else "text", message_id, {})
        tools.withdraw(message, message_id)
        is_erased = message.erase(message_id)
        if is_erased:
            tools.forget(message, message_id)
    notify(message, "data-rollback", event, is_done=is_erased, soft=event["soft"], reason=event["reason"])


def replaced(message: Message, event: TextReplaced) -> None:
    message_id, text = event["messageId"], event["text"]
    is_rewritten = message.rewrite(message_id, text)
    notify(message, "data-replace", event, is_done=is_rewritten, text=text)
    if event["isInReply"] and event["role"] != "user" and text and not is_rewritten:
        kind = "reasoning" if event["role"] == "reasoning" else "text"
        delta(message, kind, message_id, text)
        end(message, kind, message_id, {})


def notify(message: Message, kind: str, event: AboutMessage, *, is_done: bool, **fields: object) -> None:
    """Tell the app what to hide or change.

    `is_done` says that other chunks have already changed the message. The notice is then transient, so it
    reaches `onData` and adds no part.
    """
    data = present(messageId=event["messageId"], agentId=event["metadata"].get("agentId"), **fields)
    message.send(kind, **present(data=data, transient=is_done or None))


def _metadata(message: Message, message_id: str) -> Json:
    metadata: Json = (message.view.message(message_id) or {}).get("metadata", {})
    return metadata
