"""Several agents at once, and who said what."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command, Send

from agui_langgraph import Caller, create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, chat, parallel, speaker
from tests.support import VERSIONS


def one_node(name, node, **node_options):
    return (
        StateGraph(MessagesState)
        .add_node(name, node, **node_options)
        .add_edge(START, name)
        .compile(name="app")
    )


def asking(agent, name="ask", **tool_options):
    async def ask(question: str) -> str:
        """Ask another agent."""
        return (await agent.ainvoke({"messages": [question]}))["messages"][-1].text

    return tool(name)(ask).model_copy(update=tool_options)


@pytest.mark.parametrize("version", VERSIONS)
async def test_parallel_nodes_interleave_without_merging(serve, connect, checkpointer, version):
    graph = parallel(
        left=speaker(ScriptedModel(["one two three four five"], delay=0.02, tags=["researcher"])),
        right=speaker(ScriptedModel(["uno dos tres cuatro cinco"], delay=0.02, tags=["analyst"])),
        checkpointer=checkpointer,
    )
    turn = await (await connect(await serve(create_app(graph)), version=version)).run("Count")

    expected = [("analyst", "uno dos tres cuatro cinco"), ("researcher", "one two three four five")]
    assert sorted(turn.said) == expected
    assert sorted((m["name"], m["content"]) for m in turn.messages[1:]) == expected
    marks = [event["type"] for event in turn.of_type("TEXT_MESSAGE_START", "TEXT_MESSAGE_END")]
    assert marks[:2] == ["TEXT_MESSAGE_START"] * 2
    assert not turn.of_type("MESSAGES_SNAPSHOT")


async def test_send_fan_out_gives_a_message_per_task(run):
    model = ScriptedModel(lambda messages: f"notes on {messages[0].text}", delay=0.01)
    builder = StateGraph(MessagesState).add_node("worker", speaker(model))
    builder.add_conditional_edges(START, lambda _: [Send("worker", {"messages": [topic]}) for topic in "abc"])
    turn = await run(builder.compile(name="app"))

    assert sorted(turn.said) == [("app", f"notes on {topic}") for topic in "abc"]
    assert len(turn.messages) == 4


async def test_nested_subgraphs_are_subagents_named_after_their_nodes(run, checkpointer):
    inner = chat(ScriptedModel(["from the inside"]))
    graph = parallel(team=one_node("expert", inner), checkpointer=checkpointer)
    turn = await run(graph)

    team, expert = turn.of_type("SUBAGENT_STARTED")
    assert (team["name"], expert["name"]) == ("team", "expert")
    assert expert["parentSubagentRunId"] == team["subagentRunId"]
    assert turn.said == [("expert", "from the inside")]
    assert turn.messages[1]["subagentRunId"] == expert["subagentRunId"]
    assert turn.messages[1]["metadata"]["subgraph"] == "expert"
    assert len(turn.messages) == 2


async def test_an_agent_in_a_tool_is_tied_to_the_call(run, checkpointer):
    helper = create_agent(ScriptedModel([call("add", {"a": 1, "b": 2}), "It is 3"]), [add], name="helper")
    model = ScriptedModel([call("ask", {"question": "1+2?"}, id="c1"), "Three"])
    turn = await run(create_agent(model, [asking(helper)], name="boss", checkpointer=checkpointer))

    [subagent] = turn.of_type("SUBAGENT_STARTED")
    assert (subagent["name"], subagent["parentToolCallId"]) == ("helper", "c1")
    assert turn.said == [("helper", "It is 3"), ("boss", "Three")]
    results = [(e["metadata"]["agentId"], e["content"]) for e in turn.of_type("TOOL_CALL_RESULT")]
    assert results == [("helper", "3"), ("boss", "It is 3")]
    assert not turn.of_type("MESSAGES_SNAPSHOT")


async def test_parallel_agents_may_use_the_same_call_id(run):
    def agent(name, number):
        return create_agent(
            ScriptedModel([call("add", {"a": number, "b": 0}, id="c"), name]), [add], name=name
        )

    turn = await run(parallel(one=agent("one", 1), two=agent("two", 2)))

    owners = {e["toolCallId"]: e["metadata"]["agentId"] for e in turn.of_type("TOOL_CALL_START")}
    assert {owners[e["toolCallId"]]: e["content"] for e in turn.of_type("TOOL_CALL_RESULT")} == {
        "one": "1",
        "two": "2",
    }
    assert not turn.of_type("MESSAGES_SNAPSHOT")


@pytest.mark.parametrize("copies_history", [True, False])
async def test_handoff_by_parent_command(run, checkpointer, copies_history):
    @tool
    def transfer(runtime: ToolRuntime):
        """Hand over."""
        done = ToolMessage("Handed over", tool_call_id=runtime.tool_call_id)
        messages = [*runtime.state["messages"], done] if copies_history else [done]
        return Command(goto="billing", update={"messages": messages}, graph=Command.PARENT)

    builder = StateGraph(MessagesState)
    builder.add_node("triage", create_agent(ScriptedModel([call("transfer", text="One moment")]), [transfer]))
    builder.add_node("billing", create_agent(ScriptedModel(["Refunded"]), name="accounts"))
    turn = await run(builder.add_edge(START, "triage").compile(checkpointer=checkpointer))

    assert turn.said == [("triage", "One moment"), ("accounts", "Refunded")]
    assert turn.transcript[1:] == [
        ("assistant", "One moment"),
        ("tool", "Handed over"),
        ("assistant", "Refunded"),
    ]
    assert not turn.of_type("SUBAGENT_ERROR")
    assert turn.messages[1]["metadata"].get("inner", False) is not copies_history


def says(**model_options):
    return speaker(ScriptedModel(["Hi"], **model_options))


def tagged(node, *tags):
    return RunnableLambda(node).with_config(tags=list(tags))


def named_agent(name):
    return create_agent(ScriptedModel(["Hi"]), name=name)


ATTRIBUTION = {
    "nothing": (lambda: one_node("n", says()), "app"),
    "prefixed tag beats the rest": (
        lambda: one_node("n", says(tags=["alpha", "agent:zed"], metadata={"agent_id": "meta"})),
        "zed",
    ),
    "metadata beats a plain tag": (
        lambda: one_node("n", says(tags=["a"], metadata={"agent_id": "meta"})),
        "meta",
    ),
    "plain tags are alphabetical": (lambda: one_node("n", says(tags=["zed", "beta"])), "beta"),
    "node metadata": (lambda: one_node("n", says(), metadata={"agent_id": "writer"}), "writer"),
    "inner tag, first in order": (lambda: one_node("n", tagged(says(tags=["a_in"]), "z_out")), "a_in"),
    "inner tag, last in order": (lambda: one_node("n", tagged(says(tags=["z_in"]), "a_out")), "z_in"),
    "inner plain beats outer prefixed": (lambda: one_node("n", tagged(says(tags=["in"]), "agent:out")), "in"),
    "root tags do not count": (lambda: one_node("n", says()).with_config(tags=["prod"]), "app"),
    "root agent tag": (lambda: one_node("n", says()).with_config(tags=["agent:main"]), "main"),
    "agent name beats node name": (lambda: one_node("n", named_agent("named")), "named"),
    "tag beats agent name": (lambda: one_node("n", named_agent("named").with_config(tags=["t"])), "t"),
    "node metadata beats agent name": (
        lambda: one_node("n", named_agent("x"), metadata={"agent_id": "m"}),
        "m",
    ),
    "prefixed tag beats node metadata": (
        lambda: one_node("n", tagged(says(), "agent:t"), metadata={"agent_id": "m"}),
        "t",
    ),
    "message without a model": (
        lambda: one_node("n", tagged(lambda _: {"messages": [AIMessage("Hi")]}, "greeter")),
        "greeter",
    ),
}


@pytest.mark.parametrize("case", ATTRIBUTION)
async def test_attribution_rule(run, case):
    build, agent = ATTRIBUTION[case]
    turn = await run(build())
    assert turn.said == [(agent, "Hi")]
    assert turn.messages[1]["metadata"]["agentId"] == agent


async def test_tags_of_the_callers_config_do_not_count(run):
    turn = await run(one_node("n", says()), authenticate=lambda _: Caller(config={"tags": ["prod"]}))
    assert turn.said == [("app", "Hi")]


async def test_a_tools_tag_names_what_is_inside_but_not_the_result(run):
    inside = asking(chat(ScriptedModel(["Found it"])), tags=["librarian"])
    turn = await run(
        create_agent(ScriptedModel([call("ask", {"question": "?"}), "Done"]), [inside], name="boss")
    )
    assert turn.said == [("librarian", "Found it"), ("boss", "Done")]
    assert turn.of_type("TOOL_CALL_RESULT")[0]["metadata"]["agentId"] == "boss"


async def test_a_result_belongs_to_the_agent_that_called(run):
    graph = chain(speaker(ScriptedModel([call("add", {"a": 1, "b": 1})], tags=["planner"])))
    graph = graph.builder.add_node("tools", ToolNode([add]).with_config(tags=["runner"])).add_edge(
        "speak", "tools"
    )
    turn = await run(graph.compile())
    assert turn.of_type("TOOL_CALL_RESULT")[0]["metadata"]["agentId"] == "planner"


async def test_agent_id_option_overrides_the_rule(run):
    graph = parallel(first=says(tags=["ignored"]), second=says(tags=["kept"]))

    def agent_id(event):
        return "chosen" if event["metadata"].get("langgraph_node") == "first" else None

    assert sorted((await run(graph, agent_id=agent_id)).said) == [("chosen", "Hi"), ("kept", "Hi")]
