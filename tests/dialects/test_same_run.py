"""The same graphs through all three dialects: the same text, tools and agents."""

import json

import pytest
from langchain_core.tools import ToolException, tool
from starlette.applications import Starlette
from starlette.routing import Route

from agui_langgraph import GraphAdapter, create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects import flat
from tests.dialects.graphs import agent, delegating, team, thinking, weather
from tests.graphs import chat
from tests.support import of_type, texts

HOSTILE = 'a "quote"\n\ndata: [DONE]\r\n\u2028 </script> 😀 \\'


def replying(*replies):
    """The same replies for each client."""
    return ScriptedModel(lambda messages: replies[sum(message.type == "ai" for message in messages)])


def awkward_text():
    return chat(replying(thinking("Hm hm", HOSTILE))), [("LangGraph", HOSTILE)], []


def failing_tool():
    @tool
    def broken() -> str:
        """Fail."""
        raise ToolException("secret")

    broken.handle_tool_error = True
    graph = agent(replying(call("broken"), "Sorry"), broken)
    return graph, [("helper", "Sorry")], [("helper", "broken", {}, "error")]


def nested_agent():
    specialist = agent(replying(call("weather", {"city": "Oslo"}), "It is mild"), weather)
    graph = delegating(
        replying(call("research", {"topic": "x"}), "Mild"), specialist.with_config(tags=["met"])
    )
    used = [
        ("helper", "research", {"topic": "x"}, "success"),
        ("met", "weather", {"city": "Oslo"}, "success"),
    ]
    return graph, [("helper", "Mild"), ("met", "It is mild")], used


def parallel_agents():
    said = [
        ("quick", "Adding now"),
        ("quick", "quick is done with it"),
        ("slow", "Let me look that up for you"),
        ("slow", "slow is done with it"),
    ]
    return (
        team(),
        said,
        [("quick", "add", {"a": 1, "b": 2}, "success"), ("slow", "weather", {"city": "Oslo"}, "success")],
    )


def agui_tools(turn):
    arguments = texts(turn.events, "TOOL_CALL_ARGS")
    status = {event["toolCallId"]: event["metadata"]["status"] for event in turn.of_type("TOOL_CALL_RESULT")}
    return [
        (
            e["metadata"]["agentId"],
            e["toolCallName"],
            json.loads(arguments[e["toolCallId"]]),
            status[e["toolCallId"]],
        )
        for e in turn.of_type("TOOL_CALL_START")
    ]


def ai_sdk_tools(client):
    status = {"output-available": "success", "output-error": "error"}
    return [
        (
            p["callProviderMetadata"]["agui"]["agentId"],
            p["type"].removeprefix("tool-"),
            p["input"],
            status[p["state"]],
        )
        for p in client.parts("tool-")
    ]


def simple_tools(events):
    used = []
    for start in of_type(events, "tool-call-start"):
        _, *deltas, result = [event for event in events if event.get("toolCallId") == start["toolCallId"]]
        arguments = json.loads("".join(event["argsDelta"] for event in deltas))
        used.append((start["agentId"], start["toolName"], arguments, result["status"]))
    return used


@pytest.mark.parametrize("case", [awkward_text, failing_tool, nested_agent, parallel_agents])
async def test_all_dialects_tell_the_same(serve, connect, use_chat, case):
    graph, said, used = case()
    url = await serve(create_app(graph))
    turn = await (await connect(url)).run("Go")
    client = await use_chat(url)
    await client.send("Go")
    events = await flat.run(url, flat.asking("Go"))

    assert sorted(turn.said) == sorted(client.said) == sorted(flat.said(events)) == said
    assert sorted(agui_tools(turn)) == sorted(ai_sdk_tools(client)) == sorted(simple_tools(events)) == used


async def test_a_route_of_your_own_picks_a_dialect(serve, use_chat):
    adapter = GraphAdapter(chat(replying("Hello")))

    async def respond(request):
        return await adapter.respond(request, dialect=request.path_params["dialect"])

    url = await serve(Starlette(routes=[Route("/{dialect}", respond, methods=["POST"])]))
    client = await use_chat(url)
    await client.send("Hi")
    assert client.said == flat.said(await flat.run(url, flat.asking("Hi"))) == [("LangGraph", "Hello")]
