"""Each gap in what the providers' real classes give, and `blocks` filling it.

When a gap's assertion fails, LangChain has closed it, and the code that fills it can go.
"""

import pytest
from langchain_core.messages import AIMessage, message_chunk_to_message

from agui_langgraph.upstream import blocks
from tests.support.provider_formats import PAGE, QUERY, REFUSAL
from tests.support.providers import Answer, Call, provider_model

pytestmark = pytest.mark.filterwarnings(
    "ignore:(?s).*Output may vary each run", "ignore:Tool messages were passed"
)


@pytest.fixture
def streamed(serve):
    """`message, resend = await streamed(flavour, answer)`. `resend()` gives the next turn's request."""

    async def streamed(flavour, answer):
        model, provider = await provider_model(serve, flavour, answer, Answer(["Bye"]))

        async def reply_to(messages):
            *_, end = [event async for event in model.astream_events(messages, version="v2")]
            return end["data"]["output"]

        message = await reply_to("Hi")

        async def resend():
            await reply_to(["Hi", message, "Thanks"])
            return provider.requests[-1]

        return message, resend

    return streamed


def kinds(found):
    return [block["type"] for block in found]


@pytest.mark.parametrize(
    "flavour", ["openai-chat", "openai-responses", "anthropic", "gemini", "bedrock", "ollama"]
)
async def test_where_each_class_says_that_a_reply_was_cut_off(streamed, flavour):
    message, _ = await streamed(flavour, Answer(["1. Op"], ending="length"))
    assert blocks.finish_reason(message) == "length"


@pytest.mark.parametrize("flavour", ["openai-responses", "anthropic", "anthropic-v1", "bedrock"])
async def test_the_blocks_that_hold_a_call(streamed, flavour):
    message, _ = await streamed(flavour, Answer(calls=[Call("call_a", "add", ['{"a": 1}'])]))
    [block] = [block for block in message.content if block["type"] in blocks.CALL_BLOCKS]
    id_key, arguments_key = blocks.CALL_BLOCKS[block["type"]]
    assert (block[id_key], arguments_key in block) == ("call_a", True)


@pytest.mark.parametrize("flavour", ["bedrock", "bedrock-v1"])
async def test_bedrocks_own_tools_have_no_standard_blocks(streamed, flavour):
    message, _ = await streamed(flavour, Answer(["Noon"], before_tool="Looking"))
    assert "server_tool_call" not in kinds(message.content_blocks)
    _, call, result, *_ = blocks.standard_blocks(message)
    assert kinds([call, result]) == ["server_tool_call", "server_tool_result"]
    assert (QUERY in call["args"], result["output"]) == (True, PAGE["url"])


async def test_bedrock_cannot_send_its_own_call_back_under_version_1(streamed):
    message, resend = await streamed("bedrock-v1", Answer(["Noon"], before_tool="Looking"))
    message.tool_calls = []
    with pytest.raises(KeyError, match="input"):
        await resend()
    blocks.mend_provider_calls(message)
    assert QUERY in str(await resend())


async def test_bedrock_leaves_a_citations_url_among_the_extras(streamed):
    message, _ = await streamed("bedrock", Answer(["At noon."], cites="noon"))
    [citation] = [each for block in message.content_blocks for each in block.get("annotations", ())]
    assert ("url" in citation, blocks.citation_url(citation)) == (False, PAGE["url"])


async def test_chatbedrock_has_citations_only_if_its_models_name_says_claude(streamed):
    chunk, _ = await streamed("invoke-model", Answer(["At noon."], cites="noon"))
    message = message_chunk_to_message(chunk)
    assert not any(block.get("annotations") for block in message.content_blocks)
    assert blocks.standard_blocks(message)[1]["annotations"][0]["url"] == PAGE["url"]


async def test_gemini_loses_late_citations_under_version_1_and_counts_bytes(streamed):
    message, _ = await streamed("gemini-v1", Answer(["Süd: at noon."], cites="noon"))
    assert not any(block.get("annotations") for block in message.content_blocks)
    [citation] = blocks.standard_blocks(message)[0]["annotations"]
    assert blocks.quotes_the_reply(citation)
    assert (citation["cited_text"], citation["start_index"]) == ("noon", len("Süd: at ".encode()))


async def test_chat_completions_drops_the_words_of_a_streamed_refusal(streamed):
    message, _ = await streamed("openai-chat", Answer(ending="refused"))
    assert REFUSAL not in message.model_dump_json()
    assert kinds(blocks.standard_blocks(message))[-1] == "refusal"


def test_openais_translator_skips_reasoning_beside_the_content():
    origin = {"model_provider": "openai"}
    message = AIMessage("", additional_kwargs={"reasoning_content": "Hm"}, response_metadata=origin)
    assert message.content_blocks == []
    assert blocks.standard_blocks(message) == [{"type": "reasoning", "reasoning": "Hm"}]


def test_a_translator_skips_a_bare_string():
    content = ["First", {"type": "text", "text": "Second"}]
    message = AIMessage(content, response_metadata={"model_provider": "anthropic"})
    assert [block["text"] for block in message.content_blocks] == ["Second"]
    assert [block["text"] for block in blocks.standard_blocks(message)] == ["First", "Second"]


async def test_deepseeks_class_keeps_its_reasoning_and_never_sends_it(streamed):
    """When this fails, the subclass in docs/providers.md can go."""
    message, resend = await streamed("deepseek", Answer(["Four"], reasoning=["Add them"]))
    assert message.additional_kwargs["reasoning_content"] == "Add them"
    message.content = [{"type": "reasoning", "reasoning": "Add them"}, {"type": "text", "text": "Four"}]
    assert (await resend())["messages"][1] == {"role": "assistant", "content": "Four"}
