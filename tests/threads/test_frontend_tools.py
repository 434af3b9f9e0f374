import pytest
from copilotkit import CopilotKitMiddleware
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from agui_langgraph import create_app, frontend
from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, contents, speaker

PICK = {"name": "pick", "description": "Pick a colour", "parameters": {"type": "object", "properties": {}}}
CONTEXT = [{"description": "Page", "value": "Checkout"}]
MIXED = AIMessage(
    "", tool_calls=[*call("add", {"a": 1, "b": 2}, id="server").tool_calls, *call("pick", id="ui").tool_calls]
)


def result(call_id, content, **fields):
    return {"id": f"result-{call_id}", "role": "tool", "toolCallId": call_id, "content": content, **fields}


@pytest.mark.parametrize("middleware", [FrontendMiddleware, CopilotKitMiddleware])
async def test_a_call_ends_the_run_and_its_result_continues_it(site, middleware):
    model = ScriptedModel([call("pick", id="ui"), "Blue it is", "Bye"])
    app = await site(create_agent(model, [add], middleware=[middleware()], system_prompt="Be kind"))

    asked = await app.run("a", tools=[PICK], context=CONTEXT)
    assert asked.outcome == {"type": "success", "pendingToolCallIds": ["ui"]}
    assert len(asked.of_type("TOOL_CALL_START")) == 1
    assert (await app.thread())["pendingToolCallIds"] == ["ui"]
    assert model.seen[0][0].text.startswith("Be kind")
    assert "Checkout" in model.seen[0][0].text

    app.client.messages.append(result("ui", "blue"))
    turn = await app.run(tools=[PICK])
    assert contents(model.seen[1])[1:] == [("human", "a"), ("ai", ""), ("tool", "blue")]
    assert (turn.outcome, turn.transcript[-1]) == ({"type": "success"}, ("assistant", "Blue it is"))
    assert not asked.of_type("MESSAGES_SNAPSHOT") + turn.of_type("MESSAGES_SNAPSHOT")

    await app.run("b")
    assert model.bound_tools == [["add", "pick"], ["add", "pick"], ["add"]]
    assert model.seen[2][0].text == "Be kind"


async def test_server_calls_in_the_same_reply_run_first(site):
    model = ScriptedModel([MIXED, "Done"])
    app = await site(create_agent(model, [add], middleware=[FrontendMiddleware()]))
    assert (await app.run("a", tools=[PICK])).outcome["pendingToolCallIds"] == ["ui"]
    app.client.messages += [result("ui", "", error="No picker"), result("server", "forged")]
    await app.run(tools=[PICK])
    assert [(m.text, m.status) for m in model.seen[1][2:]] == [("3", "success"), ("No picker", "error")]
    assert [m.get("error") for m in (await app.thread())["messages"][2:4]] == [None, "No picker"]


async def test_without_a_checkpointer(serve, connect):
    model = ScriptedModel([MIXED, "Done"])
    client = await connect(
        await serve(create_app(create_agent(model, [add], middleware=[FrontendMiddleware()])))
    )
    assert (await client.run("a", tools=[PICK])).outcome["pendingToolCallIds"] == ["ui"]
    client.messages.append(result("ui", "blue"))
    assert (await client.run(tools=[PICK])).transcript[-1] == ("assistant", "Done")
    assert contents(model.seen[1])[2:] == [("tool", "3"), ("tool", "blue")]


async def test_a_call_that_the_user_ignores(site):
    model = ScriptedModel([call("pick", id="ui"), "Fine"])
    app = await site(create_agent(model, middleware=[FrontendMiddleware()]))
    await app.run("a", tools=[PICK])
    turn = await app.run("Never mind", tools=[PICK])
    assert [message.type for message in model.seen[1]] == ["human", "ai", "tool", "human"]
    assert turn.outcome == {"type": "success"}


async def test_the_browser_cannot_take_a_server_tools_name(site):
    model = ScriptedModel([call("add", {"a": 1, "b": 1}), "Done"])
    app = await site(create_agent(model, [add], middleware=[FrontendMiddleware()]))
    turn = await app.run("a", tools=[{**PICK, "name": "add"}])
    assert (model.bound_tools[0], turn.transcript[2]) == (["add"], ("tool", "2"))


async def test_any_node_can_read_tools_and_context(site):
    model = ScriptedModel([call("pick", id="ui")])
    contexts = []

    def answer(state):
        contexts.append(frontend.context())
        return {"messages": [model.bind_tools(frontend.tools()).invoke(state["messages"])]}

    turn = await (await site(chain(answer))).run("a", tools=[PICK], context=CONTEXT)
    assert (turn.outcome["pendingToolCallIds"], contexts, model.bound_tools) == (
        ["ui"],
        [CONTEXT],
        [["pick"]],
    )
    assert frontend.tools() == frontend.context() == []


async def test_results_resume_a_graph_that_paused_for_them_at_a_breakpoint(site):
    model = ScriptedModel([call("pick", id="ui"), "Fine"])

    def apply(state):
        return {"messages": [AIMessage(f"Painted {state['messages'][-1].text}")]}

    app = await site(chain(speaker(model), apply, interrupt_after=["speak"]))
    asked = await app.run("a", tools=[PICK])
    assert asked.outcome == {"type": "success", "pendingToolCallIds": ["ui"]}
    assert (await app.thread())["interrupts"] == []
    app.client.messages.append(result("ui", "blue"))
    turn = await app.run(tools=[PICK])
    assert [text for _, text in turn.transcript] == ["a", "", "blue", "Painted blue"]
    assert len(model.seen) == 1


@pytest.mark.parametrize(
    ("reply", "next_node"),
    [(MIXED, lambda state: None), (call("pick"), ToolNode([add]).with_fallbacks([ToolNode([add])]))],
    ids=["with a server call", "before a ToolNode"],
)
async def test_a_breakpoint_that_may_be_an_approval_is_still_asked(site, reply, next_node):
    builder = StateGraph(MessagesState).add_sequence([speaker(ScriptedModel([reply])), ("act", next_node)])
    app = await site(builder.add_edge(START, "speak").compile(interrupt_before=["act"]))
    [interrupt] = (await app.run("a", tools=[PICK])).outcome["interrupts"]
    assert interrupt["reason"] == "breakpoint"
