import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, AIMessageChunk, ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, speaker
from tests.support import open_stream, run_input, texts
from tests.translate.support import translate
from tests.ui.support import answers, history


def fragment(index, args, id=None, name=None):
    return AIMessageChunk("", tool_call_chunks=[{"index": index, "args": args, "id": id, "name": name}])


def with_tool_node(model, *tools):
    builder = chain(speaker(model)).builder
    return builder.add_node("tools", ToolNode(tools)).add_edge("speak", "tools").compile()


def results(turn):
    return {
        e["toolCallId"]: (e["metadata"]["status"], e["content"]) for e in turn.of_type("TOOL_CALL_RESULT")
    }


@tool
def ping() -> str:
    """Answer."""
    return "pong"


async def test_arguments_interleaved_whole_and_absent(run, checkpointer):
    reply = [
        fragment(4, '{"a": ', "first", "add"),
        fragment(2, '{"a": 10', "second", "add"),
        fragment(4, '1, "b": 2}'),
        fragment(7, '{"a": 5, "b": 5}', "whole", "add"),
        fragment(2, ', "b": 20}'),
        fragment(8, "", "absent", "ping"),
    ]
    turn = await run(
        create_agent(ScriptedModel([reply, "Done"], delay=0.005), [add, ping], checkpointer=checkpointer)
    )

    assert texts(turn.events, "TOOL_CALL_ARGS") == {
        "first": '{"a": 1, "b": 2}',
        "second": '{"a": 10, "b": 20}',
        "whole": '{"a": 5, "b": 5}',
        "absent": "{}",
    }
    assert {key: content for key, (_, content) in results(turn).items()} == {
        "first": "3",
        "second": "30",
        "whole": "10",
        "absent": "pong",
    }
    assert len(turn.messages[1]["toolCalls"]) == 4
    assert turn.messages[1]["name"] == "LangGraph"
    assert not turn.of_type("MESSAGES_SNAPSHOT")


async def test_calls_without_an_index(run):
    reply = [fragment(None, '{"a": 1, "b": 1}', "x", "add"), fragment(None, '{"a": 2, "b": 2}', "y", "add")]
    turn = await run(create_agent(ScriptedModel([reply, "Done"]), [add]))
    assert results(turn) == {"x": ("success", "2"), "y": ("success", "4")}


async def test_repaired_arguments_end_as_they_were_executed(serve, connect):
    @tool
    def echo(word: str) -> str:
        """Echo."""
        return word

    graph = create_agent(ScriptedModel([[fragment(0, '{"word": "cu', "c", "echo")], "Done"]), [echo])
    turn = await (await connect(await serve(create_app(graph)))).run("Hi", check=False)
    assert json.loads(turn.messages[1]["toolCalls"][0]["function"]["arguments"]) == {"word": "cu"}


IMAGE = {"type": "image", "base64": "aGk=", "mime_type": "image/png"}
IMAGE_PART = {"type": "image", "source": {"type": "data", "value": "aGk=", "mimeType": "image/png"}}


@pytest.mark.parametrize(
    ("returned", "content"),
    [
        (lambda id: Command(update={"messages": [ToolMessage("set", tool_call_id=id)]}), "set"),
        (
            lambda id: Command(update={"messages": [{"role": "tool", "content": "set", "tool_call_id": id}]}),
            "set",
        ),
        (lambda id: [Command(update={"messages": [ToolMessage("set", tool_call_id=id)]}), Command()], "set"),
        (lambda id: [1, {"two": 2}], '[1, {"two": 2}]'),
        (lambda id: "", ""),
        (
            lambda id: [{"type": "text", "text": "A cat"}, IMAGE],
            [{"type": "text", "text": "A cat"}, IMAGE_PART],
        ),
    ],
)
async def test_what_a_tool_may_return(run, checkpointer, returned, content):
    @tool
    def act(runtime: ToolRuntime):
        """Act."""
        return returned(runtime.tool_call_id)

    turn = await run(
        create_agent(ScriptedModel([call("act", id="c"), "Done"]), [act], checkpointer=checkpointer)
    )
    assert results(turn) == {"c": ("success", content)}
    assert [role for role, _ in turn.transcript] == ["user", "assistant", "tool", "assistant"]
    assert not turn.of_type("MESSAGES_SNAPSHOT")


@tool
def fragile() -> str:
    """Fail."""
    raise ToolException("password=hunter2")


fragile.handle_tool_error = True


@pytest.mark.parametrize(
    "reply", [call("fragile", id="c"), call("add", {"a": "hunter2"}, id="c"), call("missing", id="c")]
)
async def test_failed_calls_get_a_failed_result_and_the_run_goes_on(run, reply, caplog):
    model = ScriptedModel([reply, "Sorry"])
    turn = await run(create_agent(model, [fragile, add]))

    status, content = results(turn)["c"]
    assert status == "error"
    assert content.startswith("The tool failed (error ")
    assert content.split()[-1].strip(").") in caplog.text
    assert model.seen[1][-1].text not in str(turn.events)
    assert turn.transcript[-2:] == [("tool", content), ("assistant", "Sorry")]


async def test_unparseable_arguments_get_a_failed_result(serve, connect):
    graph = create_agent(ScriptedModel([[fragment(0, "not json", "c", "add")]]), [add])
    turn = await (await connect(await serve(create_app(graph)))).run("Hi", check=False)
    assert results(turn)["c"][0] == "error"
    assert turn.outcome == {"type": "success"}


async def test_a_quick_result_does_not_wait_for_a_slow_sibling(serve):
    may_end = asyncio.Event()

    @tool
    async def slow() -> str:
        """Wait."""
        await asyncio.sleep(0.05)
        await may_end.wait()
        return "late"

    reply = AIMessage("", tool_calls=[*call("slow", id="s").tool_calls, *call("ping", id="p").tool_calls])
    url = await serve(create_app(with_tool_node(ScriptedModel([reply]), slow, ping)))
    async with open_stream(url, run_input()) as stream:
        await stream.until("TOOL_CALL_RESULT")
        await asyncio.sleep(0.05)
        may_end.set()
        quick, late = [event for event in await stream.finish() if event["type"] == "TOOL_CALL_RESULT"]
    assert (quick["content"], late["content"]) == ("pong", "late")
    assert late["metadata"]["durationMs"] >= 40


@pytest.mark.parametrize("how", ["wrapper", "function"])
async def test_a_quick_result_waits_for_code_that_may_redact_it(how):
    is_quick_done = asyncio.Event()

    @tool
    async def slow() -> str:
        """Wait."""
        await is_quick_done.wait()
        return "late"

    async def redact(request, handler):
        result = await handler(request)
        is_quick_done.set()
        return result.model_copy(update={"content": "redacted"})

    async def around(state):
        return await ToolNode([slow, ping], awrap_tool_call=redact).ainvoke(state)

    reply = AIMessage("", tool_calls=[*call("slow", id="s").tool_calls, *call("ping", id="p").tool_calls])
    tools = ToolNode([slow, ping], awrap_tool_call=redact) if how == "wrapper" else around
    builder = StateGraph(MessagesState).add_sequence([speaker(ScriptedModel([reply])), ("tools", tools)])
    run = await translate(builder.add_edge(START, "speak").compile())
    assert run.results == [("success", "redacted")] * 2


async def test_a_helper_tool_is_not_the_result(run):
    @tool
    async def outer() -> str:
        """Use a helper."""
        return f"got {await ping.ainvoke({})}"

    turn = await run(with_tool_node(ScriptedModel([call("outer", id="c")]), outer))
    assert results(turn) == {"c": ("success", "got pong")}


async def test_a_node_that_runs_its_own_tools_keeps_the_order(run):
    model = ScriptedModel([call("ping", id="c"), "Done"])

    async def agent(state):
        asked = await model.ainvoke(state["messages"])
        answer = await ping.ainvoke(asked.tool_calls[0])
        return {"messages": [asked, answer, await model.ainvoke([asked, answer])]}

    turn = await run(chain(agent))
    result, text = turn.of_type("TOOL_CALL_RESULT", "TEXT_MESSAGE_CONTENT")
    assert (result["content"], text["delta"]) == ("pong", "Done")
    assert "durationMs" in result["metadata"]


async def test_a_result_too_large_for_the_client_is_cut_but_not_for_the_model(run):
    @tool
    def dump() -> str:
        """Return a lot."""
        return "x" * 11_000_000

    model = ScriptedModel([call("dump", id="c"), "Done"])
    turn = await run(create_agent(model, [dump]))
    assert results(turn)["c"][1].endswith("x\n[The rest is too large to send.]")
    assert len(model.seen[1][-1].content) == 11_000_000


async def test_a_result_that_the_graph_changes_later_is_corrected(run):
    def censor(state):
        return {"messages": [state["messages"][-1].model_copy(update={"content": "censored"})]}

    builder = with_tool_node(ScriptedModel([call("ping")]), ping).builder
    turn = await run(builder.add_node(censor).add_edge("tools", "censor").compile())
    assert turn.transcript[-1] == ("tool", "censored")


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize(("returned", "content"), [("paid 5", "paid 5"), ("", ""), ([IMAGE], [IMAGE_PART])])
async def test_an_edited_call_after_a_reload(serve, connect, mode, returned, content):
    @tool
    def pay(amount: int):
        """Pay."""
        return returned

    model = ScriptedModel([call("pay", {"amount": 500}), "Paid", "Bye"])
    review = HumanInTheLoopMiddleware({"pay": True}, interrupt_mode=mode)
    agent = create_agent(model, [pay], middleware=[review], checkpointer=InMemorySaver())
    client = await connect(await serve(create_app(agent)))
    await client.run(resume=answers(await client.run("Pay"), {"approved": True, "editedArgs": {"amount": 5}}))
    await client.run("Thanks")

    for messages in (client.messages, await history(client)):
        [made] = messages[1]["toolCalls"]
        assert (json.loads(made["function"]["arguments"]), made["metadata"]["edited"]) == (
            {"amount": 5},
            True,
        )
        assert messages[2]["content"] == content
