"""Graphs built by other libraries, over two turns, with each release of the client."""

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph_supervisor import create_supervisor
from langgraph_supervisor.handoff import create_forward_message_tool

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.support import VERSIONS, http_client

pytestmark = pytest.mark.parametrize("version", VERSIONS)


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    return f"Rain in {city}"


def spoken(messages):
    return [(m.get("name"), m["content"]) for m in messages if m["role"] == "assistant" and m.get("content")]


def results(turn):
    return {
        e["toolCallId"]: (e["metadata"]["agentId"], e["content"]) for e in turn.of_type("TOOL_CALL_RESULT")
    }


def assert_calls_answered(messages):
    asked = [each["id"] for message in messages for each in message.get("toolCalls", [])]
    assert sorted(asked) == sorted(m["toolCallId"] for m in messages if m["role"] == "tool")


async def stored_messages(client):
    async with http_client() as http:
        return (await http.get(f"{client.url}threads/{client.thread_id}")).json()["messages"]


@pytest.mark.filterwarnings("ignore:create_react_agent")
@pytest.mark.parametrize("output_mode", ["last_message", "full_history"])
async def test_langgraph_supervisor(serve, connect, version, output_mode):
    boss = ScriptedModel([call("transfer_to_forecaster", text="Asking"), "Take a coat", "You are welcome"])
    worker = ScriptedModel([call("weather", {"city": "Oslo"}, id="lookup"), "It rains"])
    team = [create_agent(worker, [weather], name="forecaster")]
    graph = create_supervisor(team, model=boss, output_mode=output_mode).compile(InMemorySaver())
    client = await connect(await serve(create_app(graph)), version=version)

    first = await client.run("Weather in Oslo?")
    story = [
        ("supervisor", "Asking"),
        ("forecaster", "It rains"),
        ("forecaster", "Transferring back to supervisor"),
        ("supervisor", "Take a coat"),
    ]
    assert first.said == spoken(first.messages) == story
    assert results(first)["lookup"] == ("forecaster", "Rain in Oslo")

    second = await client.run("Thanks")
    assert second.said == [("supervisor", "You are welcome")]
    assert spoken(second.messages) == spoken(await stored_messages(client)) == story + second.said
    assert_calls_answered(second.messages)
    assert [m.text for m in boss.seen[2]] == [*(m.text for m in boss.seen[1]), "Take a coat", "Thanks"]


async def test_deepagents(serve, connect, version):
    def scout(name, city):
        model = ScriptedModel([call("weather", {"city": city}, id=city), f"{city} is wet"], delay=0.001)
        return {
            "name": name,
            "description": name,
            "system_prompt": "Look.",
            "model": model,
            "tools": [weather],
        }

    tasks = [
        call("task", {"description": "Check the weather", "subagent_type": name}, id=name).tool_calls[0]
        for name in ("north", "south")
    ]
    lead = ScriptedModel(
        [
            AIMessage("Splitting up", tool_calls=tasks),
            call("write_file", {"file_path": "/notes.md", "content": "Wet"}),
            "Both are wet",
            call("read_file", {"file_path": "/notes.md"}, id="read"),
            "As noted",
        ]
    )
    scouts = [scout("north", "Oslo"), scout("south", "Rome")]
    graph = create_deep_agent(lead, subagents=scouts, name="lead", checkpointer=InMemorySaver())
    client = await connect(await serve(create_app(graph, readonly_state=["files"])), version=version)

    first = await client.run("Compare Oslo and Rome")
    story = [
        ("lead", "Both are wet"),
        ("lead", "Splitting up"),
        ("north", "Oslo is wet"),
        ("south", "Rome is wet"),
    ]
    assert sorted(first.said) == sorted(spoken(first.messages)) == story
    assert results(first)["Rome"] == ("south", "Rain in Rome")
    assert results(first)["south"] == ("lead", "Rome is wet")
    assert "Wet" in first.state["files"]["/notes.md"]["content"]
    nested = {e["name"]: e["parentToolCallId"] for e in first.of_type("SUBAGENT_STARTED")}
    assert nested == ({} if version == "0.0.59" else {"north": "north", "south": "south"})

    second = await client.run("What did you note?")
    assert "Wet" in results(second)["read"][1]
    assert spoken(second.messages) == [*spoken(first.messages), ("lead", "As noted")]
    assert sorted(spoken(await stored_messages(client))) == sorted(spoken(second.messages))
    assert_calls_answered(second.messages)
    # The client echoes the scouts' messages, which the lead's model must never be shown.
    assert [m.text for m in lead.seen[3] if m.type == "ai"] == ["Splitting up", "", "Both are wet"]


@pytest.mark.filterwarnings("ignore:create_react_agent")
async def test_handoffs_and_forward_message_leave_no_card_open(serve, connect, version):
    boss = ScriptedModel([call("transfer_to_poet"), call("forward_message", {"from_agent": "poet"})])
    team = [create_agent(ScriptedModel(["A poem"]), name="poet")]
    supervisor = create_supervisor(
        team, model=boss, tools=[create_forward_message_tool()], add_handoff_messages=False
    )
    client = await connect(await serve(create_app(supervisor.compile(InMemorySaver()))), version=version)
    turn = await client.run("A poem, please")
    assert [event["metadata"]["status"] for event in turn.of_type("TOOL_CALL_RESULT")] == ["success"] * 2
    assert_calls_answered(turn.messages)
    assert_calls_answered(await stored_messages(client))
