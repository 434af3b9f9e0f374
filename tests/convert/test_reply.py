"""The one reading of a model's message: what it gives, and that a stream gives the same."""

import operator
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode

from agui_langgraph import GraphAdapter
from agui_langgraph.convert.calls import calls_of, with_distinct_calls
from agui_langgraph.convert.reader import ReplyReader
from agui_langgraph.convert.reply import read_reply
from agui_langgraph.convert.signatures import seal, unseal
from agui_langgraph.testing import ScriptedModel, collect
from tests.convert.support import of_role
from tests.graphs import add, chain, chat
from tests.support import texts

OPENAI = {"model_provider": "openai"}
SEARCH = {"type": "server_tool_call", "id": "s", "name": "search", "args": {}}
CITED = {"annotations": [{"type": "citation", "title": "Tables"}]}


def text(value, index=None, **fields):
    return {"type": "text", "text": value, **({} if index is None else {"index": index}), **fields}


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        ([text("I will look"), SEARCH, text("it is")], "I will look\n\nit is"),
        (["I will look.", SEARCH, "It is"], "I will look.\n\nIt is"),
        ([text("First."), text("**Second**")], "First.\n\n**Second**"),
        ([text("one", 0), text("two", 1)], "one\n\ntwo"),
        ([text("One.\n", 0), text("Two", 1)], "One.\nTwo"),
        ([text("to"), text("ken"), text("."), text("com")], "token.com"),
        ([text("It is **", 0), text("noon", 1, **CITED), text("**.", 2)], "It is **noon**."),
        ([text("No.", 0), text("5", 1, **CITED), text("a", 2)], "No.5a"),
        ([text("正午。", 0), text("満潮", 1)], "正午。満潮"),
    ],
)
def test_blocks_are_neither_glued_nor_broken_up(content, wanted):
    assert read_reply(AIMessage(content)).text == wanted


@pytest.mark.parametrize(
    ("content", "reasoning", "said"),
    [
        ("\n<think>a < b</think>c", "a < b", "c"),
        ("<think>\n\n</think>\n\nc", "", "c"),
        ("<think>cut off </thi", "cut off </thi", ""),
        ("<thin", "", "<thin"),
        ("Write <think>a</think>", "", "Write <think>a</think>"),
        ("  indented", "", "  indented"),
    ],
)
def test_only_a_think_block_that_opens_a_reply_is_reasoning(content, reasoning, said):
    reply = read_reply(AIMessage(content))
    assert (reply.reasoning, reply.text) == (reasoning, said)


TOKENS = st.sampled_from(
    ["<", "think>", "<think>", "</", "</think>", " ", "\n", "A", "b.", "\ud83c", "\udf0d", "é"]
)
BLOCKS = st.lists(
    st.tuples(st.sampled_from(["text", "reasoning", "other"]), st.lists(TOKENS, max_size=5)), max_size=5
)


def as_chunks(blocks):
    return [
        AIMessageChunk([{"type": kind, kind: token, "index": index}])
        for index, (kind, tokens) in enumerate(blocks)
        for token in tokens
    ]


@settings(max_examples=400)
@given(st.lists(TOKENS).map(lambda tokens: list(map(AIMessageChunk, tokens))) | BLOCKS.map(as_chunks))
def test_a_stream_reads_as_its_whole_message_does(chunks):
    reader = ReplyReader()
    for chunk in chunks:
        if not reader.read_plain_token(chunk):
            list(reader.read_chunk(chunk))
    list(reader.end())
    whole = read_reply(reduce(operator.add, chunks, AIMessageChunk("")))
    assert (reader.text, reader.reasoning) == (whole.text, whole.reasoning)
    assert not any("\ud800" <= character <= "\udfff" for character in whole.text + whole.reasoning)


async def test_reasoning_content_counts_whatever_the_providers_name():
    thought = AIMessageChunk("", additional_kwargs={"reasoning_content": "hm"}, response_metadata=OPENAI)
    run = await collect(chat(ScriptedModel([[thought, "answer"]]), checkpointer=InMemorySaver()), "Hello")
    assert list(texts(run.events, "REASONING_MESSAGE_CONTENT").values()) == ["hm"]
    assert [message["content"] for message in run.messages] == ["Hello", "hm", "answer"]


def test_a_citation_links_only_to_the_web_and_counts_from_the_whole_text():
    notes = [
        {"type": "citation", "url": "javascript:alert(1)", "title": "Bad", "start_index": 1, "end_index": 99},
        {
            "type": "non_standard_annotation",
            "value": {"type": "container_file_citation", "filename": "a.csv"},
        },
        {"type": "non_standard_annotation", "value": {"type": "file_path"}},
    ]
    reply = read_reply(AIMessage([text("<think>x</think>One"), SEARCH, text("Two", annotations=notes)]))
    assert reply.metadata["citations"] == [
        {"title": "Bad", "start": 6, "end": 8},
        {"title": "a.csv", "start": 5, "end": 8},
    ]


def test_a_providers_tool_that_spans_two_replies_has_a_result_in_each():
    result = {"type": "code_execution_tool_result", "tool_use_id": "s", "content": {"stdout": "4"}}
    [paused] = read_reply(AIMessage([SEARCH])).calls
    [resumed] = read_reply(AIMessage([result], response_metadata={"model_provider": "anthropic"})).calls
    assert (paused.result.content, resumed.name, resumed.result.content) == (
        "",
        "code_execution",
        '{"stdout":"4"}',
    )


async def test_a_call_that_is_only_a_content_block_runs():
    block = {"type": "tool_use", "id": "c1", "name": "add", "input": {"a": 1, "b": 2}}
    run = await collect(create_agent(ScriptedModel([AIMessage([block]), "Three"]), [add]), "1 + 2?")
    assert [(m["toolCallId"], m["content"]) for m in of_role(run.messages, "tool")] == [("c1", "3")]


async def test_a_stored_call_that_is_only_a_content_block_gets_a_result_in_the_next_request():
    model = ScriptedModel(["Fine"])
    graph = create_agent(model, checkpointer=InMemorySaver())
    block = {"type": "function_call", "call_id": "c1", "id": "fc_1", "name": "paint", "arguments": "{}"}
    past = [HumanMessage("Paint"), AIMessage([block], response_metadata=OPENAI)]
    graph.update_state({"configurable": {"thread_id": "t"}}, {"messages": past}, as_node="model")
    await collect(GraphAdapter(graph), "Never mind", thread_id="t")
    payload = ChatOpenAI(model="m", api_key="unused", use_responses_api=True)._get_request_payload(
        model.seen[0]
    )
    assert [item["type"] for item in payload["input"]] == [
        "message",
        "function_call",
        "function_call_output",
        "message",
    ]


@pytest.mark.parametrize("call_id", ["", "x"])
async def test_odd_calls_in_a_node_that_merges_the_chunks_itself(call_id):
    calls = [{"id": call_id, "name": "add", "args": {"a": n, "b": 10}} for n in range(2)]
    model = ScriptedModel([AIMessage("", tool_calls=calls)])

    async def ask(state):
        return {"messages": [reduce(operator.add, [chunk async for chunk in model.astream("?")])]}

    async def tools(state):
        return await ToolNode([add]).ainvoke(state)

    run = await collect(chain(ask, tools, checkpointer=InMemorySaver()), "Add")
    results = {m["toolCallId"]: m["content"] for m in of_role(run.messages, "tool")}
    assert sorted(results[call["id"]] for call in run.messages[1]["toolCalls"]) == ["10", "11"]
    assert sum(event["type"] == "TOOL_CALL_RESULT" for event in run.events) == 2


def test_mending_a_conversation_keeps_each_result_with_its_call_and_changes_nothing_twice():
    calls = [{"id": "x", "name": "add", "args": {"a": n}} for n in range(2)]
    odd = [
        AIMessage("", tool_calls=calls),
        ToolMessage("0", tool_call_id="x"),
        ToolMessage("1", tool_call_id="x"),
    ]
    reply, *results = mended = with_distinct_calls(odd)
    assert [result.tool_call_id for result in results] == [call["id"] for call in reply.tool_calls]
    assert len({call_id for call_id, _, _ in calls_of(reply)}) == 2
    assert with_distinct_calls(mended) is mended
    assert odd[0].tool_calls[1]["id"] == "x"


def test_reasoning_that_a_class_keeps_beside_the_content_is_carried_by_the_client():
    kept = {
        "reasoning_content": "hm",
        "reasoning_details": [{"type": "reasoning.encrypted", "data": "signed"}],
    }
    sealed = seal(AIMessage("Hi", additional_kwargs={**kept, "function_call": {}}))
    assert unseal(sealed, AIMessage("Hi")).additional_kwargs == kept


def test_a_signature_of_version_1_opens():
    sealed = '{"version":1,"blocks":[{"type":"thinking","thinking":"hm","signature":"s"}]}'
    assert unseal(sealed, AIMessage("Hi")).content == [
        {"type": "thinking", "thinking": "hm", "signature": "s"},
        text("Hi"),
    ]


@pytest.mark.parametrize(
    "sealed",
    [
        "not JSON",
        "[]",
        '{"blocks": [], "kwargs": 5}',
        '{"blocks": [{"type": "tool_use", "id": "a", "name": "pay"}], "kwargs": {"tool_calls": [{}]}}',
        '{"blocks": [{"type": "reasoning", "extras": {"redacted_content": "é"}}]}',
    ],
)
def test_nothing_but_reasoning_comes_back_from_the_client(sealed):
    message = unseal(sealed, AIMessage("Hi"))
    assert (message.content, message.additional_kwargs) == ("Hi", {})
