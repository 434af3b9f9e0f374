"""All that a whole message from a model has to show."""

from dataclasses import dataclass

from langchain_core.messages import AIMessage, ToolMessage

from agui_langgraph.convert.calls import Call, calls_of
from agui_langgraph.convert.citations import CitedBlock, citations_of
from agui_langgraph.convert.content import media_part
from agui_langgraph.convert.reader import ReplyReader, Text
from agui_langgraph.convert.text import whole_characters
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.upstream.blocks import finish_reason, is_plain_text, standard_blocks

_DECLINED = "The model declined to answer."


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str
    # The calls that the provider ran, each with its result, and then those for the graph.
    calls: list[Call]
    # Images, audio and files, as AG-UI parts.
    media: list[Json]
    # `citations`, `finishReason` and `refusal`, where they apply.
    metadata: Json


def read_reply(message: AIMessage) -> Reply:
    calls = [Call(*call) for call in calls_of(message)]
    # Only a reply that opens with a tag can have a `<think>` block.
    if is_plain_text(message) and not (text := str(message.content)).lstrip().startswith("<"):
        return Reply(whole_characters(text), "", calls, [], present(finishReason=finish_reason(message)))
    reader, blocks = ReplyReader(), standard_blocks(message)
    length, cited = 0, []
    for block in blocks:
        length += sum(len(piece.delta) for piece in reader.read_block(block) if isinstance(piece, Text))
        if block["type"] == "text" and block.get("annotations"):
            cited.append(CitedBlock(block, ends_at=length))
    list(reader.end())
    for call in reader.provider_calls:
        call.arguments = call.arguments or "{}"
        # A client would take a call with no result for one that it must run.
        call.result = call.result or ToolMessage("", tool_call_id=call.id, name=call.name)
    refused = any(block["type"] == "refusal" for block in blocks)
    text = reader.text or (_DECLINED if refused else "")
    return Reply(
        text=text,
        reasoning=reader.reasoning,
        calls=[*reader.provider_calls, *calls],
        media=[part for block in blocks if (part := media_part(block))],
        metadata=present(
            citations=citations_of(cited, text) or None,
            finishReason="content-filter" if refused else finish_reason(message),
            refusal=refused or None,
        ),
    )
