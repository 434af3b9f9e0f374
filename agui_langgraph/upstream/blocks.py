"""LangChain's standard content blocks, with the gaps in its provider translators filled.

tests/upstream/test_blocks.py pins each gap through the provider's real class. For a class that is not
installed, tests/convert/test_other_classes.py has the shape that it gives.
"""

from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage

from agui_langgraph.protocol.jsonable import Json, jsonable, parsed_arguments

# The providers whose classes give plain text as a string, but as a list of one block if it is streamed.
_TEXT_AS_STRING = ("anthropic", "bedrock_converse")
# By LangChain's `normalized_finish_reason`, or by the provider's own word where a class does not set that.
_FINISH_REASONS = {
    "length": "length",
    "max_tokens": "length",
    "context_exceeded": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "content-filter",
    "refusal": "content-filter",
    "safety": "content-filter",
    "error": "error",
    "timeout": "error",
}
_FINISH_KEYS = ("normalized_finish_reason", "finish_reason", "done_reason", "stop_reason")

# The types of block that hold a call for the graph, with the keys of its id and its arguments.
CALL_BLOCKS = {
    "tool_call": ("id", "args"),
    "tool_use": ("id", "input"),
    "function_call": ("call_id", "arguments"),
}

# What classes keep in `additional_kwargs` to send back with a reply, with the type of each.
REASONING_KWARGS = {
    "reasoning_content": str,  # DeepSeek, Ollama
    "reasoning_details": list,  # OpenRouter
    "thinking_blocks": list,  # LiteLLM
    "reasoning_items": list,  # LiteLLM
    "reasoning": str,  # NVIDIA
    "_reasoning_api_fields": list,  # NVIDIA: which of these keys to send
    "__gemini_function_call_thought_signatures__": dict,
}

# The names that LangChain gives to the tools that Groq runs.
_GROQ_TOOLS = {"search": "web_search", "python": "code_interpreter"}


def standard_blocks(message: AIMessage) -> list[Json]:
    """The blocks of a whole message or of a chunk."""
    content = message.content
    if isinstance(content, list) and any(isinstance(item, str) for item in content):
        # Several translators skip a bare string, which merging a text chunk with a list of blocks leaves.
        blocks = [{"type": "text", "text": item} if isinstance(item, str) else item for item in content]
        message = message.model_copy(update={"content": blocks})
    try:
        translated: list[Any] = _with_origin(message).content_blocks
    except (KeyError, TypeError, ValueError, AttributeError):
        # A translator raises on a block that its provider never sends, such as one that a graph added.
        translated = AIMessage(message.content).content_blocks
    found = [_standard(block) for block in translated if isinstance(block, dict) and "type" in block]
    _add_reasoning(found, message.additional_kwargs)
    _drop_copied_reasoning(found, message.additional_kwargs)
    _add_executed_tools(found, message.additional_kwargs)
    _add_grounding(found, message.response_metadata)
    _add_listed_sources(found, message.additional_kwargs)
    _add_refusal(found, message.response_metadata)
    return found


def is_plain_text(message: AIMessage) -> bool:
    """Whether a string is all that there is to show, which saves working out the blocks."""
    metadata = message.response_metadata
    # Other providers' translators may find more in the metadata.
    return (
        isinstance(message.content, str)
        and metadata.get("model_provider") in (None, "openai")
        and metadata.get("normalized_finish_reason") != "refusal"
        and not any(message.additional_kwargs.values())
    )


def finish_reason(message: AIMessage) -> str | None:
    """`length`, `content-filter` or `error`. None is a normal end."""
    metadata = message.response_metadata
    given = next((metadata[key] for key in _FINISH_KEYS if metadata.get(key)), "")
    return _FINISH_REASONS.get(str(given).lower())


def mend_provider_calls(message: AIMessage) -> None:
    """Put the arguments of a tool that Bedrock ran where its class looks for them on the next turn.

    Under output version v1, streaming leaves them beside the block's value, and the class reads only that.
    """
    blocks: list[Any] = [] if isinstance(message.content, str) else message.content
    for block in blocks:
        match block:
            case {"type": "non_standard", "value": {"type": "server_tool_use"} as value}:
                value.setdefault("input", block.get("args") or {})


def citation_url(citation: Json) -> Any:
    """Bedrock's is left among the extras."""
    match citation:
        case {"extras": {"location": {"web": {"url": url}}}}:
            return url
    return citation.get("url")


def quotes_the_reply(citation: Json) -> bool:
    """Gemini's `cited_text` is the supported span itself, and its offsets count bytes of UTF-8."""
    return "google_ai_metadata" in (citation.get("extras") or ())


def _with_origin(message: AIMessage) -> AIMessage:
    """`ChatBedrock`'s citations are translated only if the model's name says Claude, which an ARN may not."""
    metadata = message.response_metadata
    if metadata.get("model_provider") == "bedrock" and any(
        isinstance(block, dict) and "citations" in block for block in message.content
    ):
        return message.model_copy(update={"response_metadata": metadata | {"model_provider": "anthropic"}})
    return message


def _standard(block: Json) -> Json:
    """Bedrock's and Gemini's translators do not know the blocks of a tool that the provider ran."""
    if block["type"] != "non_standard" or not isinstance(block.get("value"), dict):
        return block
    # Under output version v1, what streamed after the block's start is beside its value.
    fields: Json = block | block["value"]
    match fields:
        case {"type": "server_tool_call"} | {"type": "server_tool_result", "tool_call_id": _}:
            return fields
        case {"type": "server_tool_use"}:
            return fields | {"type": "server_tool_call", "args": fields.get("input") or fields.get("args")}
        case {"type": "server_tool_result" | "tool_result", "tool_use_id": call_id}:
            output = fields.get("content") or fields.get("text") or fields.get("json") or ""
            status = "error" if fields.get("is_error") else "success"
            return fields | {
                "type": "server_tool_result",
                "tool_call_id": call_id,
                "output": output,
                "status": status,
            }
    return block


def _add_reasoning(blocks: list[Json], kwargs: Json) -> None:
    thoughts = [block for block in blocks if block["type"] == "reasoning"]
    match kwargs:
        # Only the default translator reads this, but classes that go by "openai" and other names set it too.
        case {"reasoning_content": str(reasoning)} if reasoning and not thoughts:
            blocks.insert(0, {"type": "reasoning", "reasoning": reasoning})
        # Under OpenAI's output version v0, the translator drops the number of each part of a summary.
        case {"reasoning": {"summary": list(parts)}}:
            for thought, part in zip(thoughts, parts, strict=False):
                thought.setdefault("index", part.get("index"))


def _drop_copied_reasoning(blocks: list[Json], kwargs: Json) -> None:
    """NVIDIA's class copies what comes before `</think>` in a chunk or a reply, and leaves it in the text."""
    if isinstance(copy := kwargs.get("reasoning_content"), str):
        text = "".join(str(block.get("text") or "") for block in blocks if block["type"] == "text")
        thought, tag, _ = text.partition("</think>")
        if tag and thought.rstrip().endswith(copy.strip()):
            blocks[:] = [block for block in blocks if block.get("reasoning") != copy]


def _add_executed_tools(blocks: list[Json], kwargs: Json) -> None:
    """Groq's translator numbers tools from zero in each chunk, and gives most kinds no name or no call."""
    if not isinstance(tools := kwargs.get("executed_tools"), list):
        return
    own: list[Json] = []
    for position, tool in enumerate(tools):
        if not isinstance(tool, dict):
            continue
        call_id = str(tool.get("index", position))
        if name := tool.get("name") or tool.get("type"):
            given = tool.get("arguments") or "{}"
            arguments = parsed_arguments(given) if isinstance(given, str) else given
            if not isinstance(arguments, dict):
                arguments = {"code" if name == "python" else "input": given}
            name = _GROQ_TOOLS.get(name, name)
            own.append({"type": "server_tool_call", "id": call_id, "name": name, "args": arguments})
        if output := tool.get("output"):
            own.append({"type": "server_tool_result", "tool_call_id": call_id, "output": output})
    blocks[:] = [*own, *(block for block in blocks if not block["type"].startswith("server_tool_"))]


def _add_grounding(blocks: list[Json], metadata: Json) -> None:
    """Under output version v1, Gemini's citations are lost if they come in a chunk that has no text."""
    if grounding := metadata.get("grounding_metadata"):
        texts = [n for n, block in enumerate(blocks) if block["type"] == "text"]
        if texts and not any(blocks[n].get("annotations") for n in texts):
            origin = {"model_provider": "google_genai", "grounding_metadata": grounding}
            [grounded] = AIMessage("?", response_metadata=origin).content_blocks
            blocks[texts[0]] = blocks[texts[0]] | {"annotations": grounded.get("annotations")}


def _add_listed_sources(blocks: list[Json], kwargs: Json) -> None:
    """The classes of Perplexity, xAI and Cohere leave their sources beside the content."""
    if not (kwargs.get("citations") or kwargs.get("search_results")):
        return
    texts = [n for n, block in enumerate(blocks) if block["type"] == "text"]
    if texts and not any(blocks[n].get("annotations") for n in texts):
        # A reply that did not stream holds the SDK's own objects.
        cited, results = (jsonable(kwargs.get(key)) for key in ("citations", "search_results"))
        blocks[texts[0]] = blocks[texts[0]] | {"annotations": list(_listed_sources(cited, results))}


def _listed_sources(cited: Any, results: Any) -> Iterator[Json]:
    """In the order given, since the text may refer to them by number."""
    titles = {
        result["url"]: result.get("title")
        for result in (results if isinstance(results, list) else ())
        if isinstance(result, dict) and isinstance(result.get("url"), str)
    }
    for citation in cited if cited and isinstance(cited, list) else titles:
        match citation:
            case str(url):
                yield _citation({"url": url, "title": titles.get(url)})
            case {"type": "THINKING_CONTENT"}:
                continue
            case {"start": int(start), "end": int(end), "sources": list(sources)}:
                for source in sources:
                    match source:
                        case {"document": dict(fields)} | {"tool_output": dict(fields)}:
                            yield _citation(fields, start, end)


def _citation(source: Json, start: int = 0, end: int = 0) -> Json:
    """By default its span is empty, since one with none is taken to support the whole block."""
    names = {key: source.get(key) for key in ("url", "title")}
    return {"type": "citation", **names, "start_index": start, "end_index": end}


def _add_refusal(blocks: list[Json], metadata: Json) -> None:
    """On chat completions, `ChatOpenAI` drops a streamed refusal, and only its finish reason tells of it."""
    if metadata.get("normalized_finish_reason") == "refusal" and all(b["type"] != "refusal" for b in blocks):
        blocks.append({"type": "refusal"})


def unwrap_plain_text(message: AIMessage) -> None:
    """Give a reply the content that it would have had without streaming, which we turn on for every call.

    A node that was written against `invoke` may test `"DONE" in reply.content`, which no list satisfies.
    """
    metadata = message.response_metadata
    if metadata.get("model_provider") in _TEXT_AS_STRING and metadata.get("output_version") != "v1":
        match message.content:
            case [{"type": "text", "text": str(text), **rest}] if rest.keys() <= {"index"}:
                message.content = text
