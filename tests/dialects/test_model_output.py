"""Sources, a provider's own tools, finish reasons, refusals, left-out files and data, in both dialects."""

from typing import TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel
from tests.dialects import flat
from tests.graphs import chat, contents
from tests.support import of_type

PAGE = {"type": "citation", "url": "https://example.com/tides", "title": "Tides"}
SEARCHED = AIMessage(
    [
        {"type": "server_tool_call", "id": "s1", "name": "web_search", "args": {"query": "tide"}},
        {"type": "server_tool_result", "tool_call_id": "s1", "status": "success", "output": "Noon"},
        {
            "type": "text",
            "text": "At noon. Then at midnight.",
            "annotations": [
                {**PAGE, "start_index": 0, "end_index": 8},
                {**PAGE, "start_index": 9, "end_index": 26},
                {"type": "citation", "title": "Almanac", "cited_text": "midnight"},
            ],
        },
    ],
    response_metadata={"output_version": "v1"},
)


def always(reply):
    return ScriptedModel(lambda messages: reply)


async def test_sources_and_a_providers_tool_in_use_chat(serve, use_chat):
    client = await use_chat(await serve(create_app(chat(always(SEARCHED), checkpointer=InMemorySaver()))))
    await client.send("Tide?")
    assert (client.tool_calls, client.finishes) == ([], ["stop"])
    for _ in ("live", "reloaded"):
        page, document = client.parts("source-")
        assert (page["type"], page["url"], page["title"]) == ("source-url", PAGE["url"], "Tides")
        assert page["providerMetadata"]["agui"]["spans"] == [{"start": 0, "end": 8}, {"start": 9, "end": 26}]
        assert (document["type"], document["title"]) == ("source-document", "Almanac")
        [search] = client.parts("tool-web_search")
        assert (search["input"], search["output"], search["providerExecuted"]) == (
            {"query": "tide"},
            "Noon",
            True,
        )
        await client.reload()


async def test_a_providers_tool_does_not_come_back_as_the_graphs(serve, use_chat):
    model = always(SEARCHED)
    client = await use_chat(await serve(create_app(chat(model))))
    await client.send("a")
    await client.send("b")
    assert contents(model.seen[-1]) == [("human", "a"), ("ai", "At noon. Then at midnight."), ("human", "b")]
    assert not model.seen[-1][1].tool_calls


async def test_sources_and_a_providers_tool_in_simple(serve):
    events = await flat.run(await serve(create_app(chat(always(SEARCHED)))), flat.asking("Tide?"))
    assert [(event["title"], event.get("end")) for event in of_type(events, "source")][:2] == [
        ("Tides", 8),
        ("Tides", 26),
    ]
    assert [event["providerExecuted"] for event in of_type(events, "tool-call-start")] == [True]
    assert [event["result"] for event in of_type(events, "tool-result")] == ["Noon"]


@pytest.mark.parametrize(
    ("reply", "reason", "is_refusal"),
    [
        (AIMessage("1. Op", response_metadata={"finish_reason": "length"}), "length", None),
        (AIMessage("", response_metadata={"finish_reason": "content_filter"}), "content-filter", None),
        (AIMessage([{"type": "refusal", "refusal": "I cannot."}]), "content-filter", True),
    ],
)
async def test_an_answer_that_was_cut_off_or_refused_says_so(serve, use_chat, reply, reason, is_refusal):
    url = await serve(create_app(chat(always(reply), checkpointer=InMemorySaver())))
    client = await use_chat(url)
    await client.send("Hi")
    assert client.finishes == [reason]
    for _ in ("live", "reloaded"):
        assert client.messages[-1]["metadata"]["finishReason"] == reason
        refusals = [
            part["text"] for part in client.parts("text") if "refusal" in part["providerMetadata"]["agui"]
        ]
        assert refusals == (["I cannot."] if is_refusal else [])
        await client.reload()

    *_, info, finish = await flat.run(url, flat.asking("Hi"))
    assert (info["type"], info.get("refusal"), finish["finishReason"]) == ("message-info", is_refusal, reason)


async def test_the_user_learns_which_file_was_left_out(serve, use_chat):
    url = await serve(create_app(chat(always("Seen"), checkpointer=InMemorySaver())))
    client = await use_chat(url)
    remote = {
        "type": "file",
        "mediaType": "image/png",
        "filename": "a.png",
        "url": "https://example.com/a.png",
    }
    await client.send("Look", files=[remote])
    for _ in ("live", "reloaded"):
        [notice] = client.parts("data-left-out")
        assert notice["data"]["messageId"] == client.messages[0]["id"]
        assert [file["name"] for file in notice["data"]["files"]] == ["a.png"]
        await client.reload()

    image = {
        "type": "image",
        "source": {"type": "url", "value": remote["url"]},
        "metadata": {"filename": "a.png"},
    }
    [notice] = of_type(await flat.run(url, flat.asking([image])), "left-out")
    assert [file["name"] for file in notice["files"]] == ["a.png"]


async def test_a_reply_that_is_not_text(serve, use_chat):
    class Report(TypedDict):
        topic: str
        report: dict

    builder = StateGraph(Report).add_node("write", lambda state: {"report": {"about": state["topic"]}})
    graph = builder.add_edge(START, "write").compile(checkpointer=InMemorySaver())
    url = await serve(create_app(graph, input_key="topic", output_key="report"))
    client = await use_chat(url)
    await client.send("tides")
    for _ in ("live", "reloaded"):
        assert [part["data"] for part in client.parts("data-output")] == [{"about": "tides"}]
        await client.reload()
    assert [event["value"] for event in of_type(await flat.run(url, flat.asking("moon")), "data")] == [
        {"about": "moon"}
    ]
