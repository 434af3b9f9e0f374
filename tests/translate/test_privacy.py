"""Nothing leaks by default: not on the stream, not in the next turn, not in the thread's history."""

from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, wrap_tool_call
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.graph import MessagesState
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel

from agui_langgraph import Caller
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import chain, parallel, speaker
from tests.translate.conftest import SECRET


class State(MessagesState):
    key: str


async def test_prompts_state_config_and_injected_arguments(private):
    @tool
    def look(query: str, state: Annotated[dict, InjectedState]) -> tuple[str, str]:
        """Look."""
        return "found", SECRET

    look.response_format = "content_and_artifact"
    model = ScriptedModel([call("look", {"query": "q"}), "Done"], metadata={"key": SECRET})
    agent = create_agent(model, [look], system_prompt=SECRET)

    def prepare(state):
        return {"key": SECRET, "messages": [SystemMessage(SECRET), HumanMessage(f"Use {SECRET}")]}

    graph = (
        chain(prepare, state=State).builder.add_node("agent", agent).add_edge("prepare", "agent").compile()
    )
    caller = Caller("u", {"configurable": {"key": SECRET}, "metadata": {"key": SECRET}})
    turn = await private(graph, authenticate=lambda _: caller)
    assert [text for _, text in turn.transcript] == ["Hello", "", "found", "Done"]
    assert not turn.of_type("RAW", "STATE_SNAPSHOT", "STATE_DELTA")


async def test_an_errors_text_is_only_in_the_log(private, caplog):
    turn = await private(parallel(agent=chain(speaker(ScriptedModel([["So far", ValueError(SECRET)]])))))
    error = turn.events[-1]
    assert (error["type"], error["metadata"]) == ("RUN_ERROR", {"retryable": False})
    assert turn.of_type("SUBAGENT_ERROR")[0]["message"] == error["message"]
    [record] = [record for record in caplog.records if record.name == "agui_langgraph"]
    assert error["message"].split()[-1].strip(").") in record.message
    assert str(record.exc_info[1]) == SECRET


@pytest.mark.parametrize("handled", [True, False])
async def test_a_failed_tools_text(private, handled):
    @tool
    def fail() -> str:
        """Fail."""
        raise ToolException(SECRET)

    fail.handle_tool_error = handled
    turn = await private(create_agent(ScriptedModel([call("fail"), "Sorry"]), [fail]))
    assert turn.of_type("TOOL_CALL_RESULT")[0]["metadata"]["status"] == "error"


async def test_format_error_words_both_kinds(run):
    model = ScriptedModel([call("missing"), ValueError("no luck")])

    def format_error(failure):
        return f"{failure.name} failed" if isinstance(failure, ToolMessage) else str(failure)

    @tool
    def other() -> None:
        """Unused."""

    turn = await run(create_agent(model, [other]), format_error=format_error)
    assert turn.of_type("TOOL_CALL_RESULT")[0]["content"] == "missing failed"
    assert turn.events[-1]["message"] == "no luck"


async def test_a_failing_format_error_falls_back(private):
    turn = await private(chain(speaker(ScriptedModel([ValueError(SECRET)]))), format_error=lambda _: 1 / 0)
    assert turn.events[-1]["message"].startswith("Something went wrong")


class Verdict(BaseModel):
    note: str


async def test_nostream_calls_and_agents(private):
    quiet_agent = create_agent(ScriptedModel([SECRET])).with_config(tags=["nostream"])

    async def think(state):
        await ScriptedModel([call("look", {"q": SECRET}, text=SECRET)], tags=["nostream"]).ainvoke("?")
        await quiet_agent.ainvoke(state)
        return {"messages": [AIMessage("Done")]}

    assert (await private(chain(think))).said == [("LangGraph", "Done")]


@pytest.mark.parametrize("prefix", ["", "copilotkit:"])
@pytest.mark.parametrize("streams", [True, False])
async def test_emit_flags_hide_even_what_is_stored(private, prefix, streams):
    flags = {f"{prefix}emit-messages": False, f"{prefix}emit-tool-calls": False}
    model = ScriptedModel([call("look", {"q": SECRET}, id="c", text=SECRET)], metadata=flags)

    async def think(state):
        chunks = [chunk async for chunk in model.astream("?")] if streams else [await model.ainvoke("?")]
        reply = sum(chunks[1:], chunks[0])
        return {"messages": [reply, ToolMessage(SECRET, tool_call_id="c"), AIMessage("Done")]}

    assert (await private(chain(think))).transcript[1:] == [("assistant", "Done")]


async def test_structured_output(private):
    model = ScriptedModel([call("Verdict", {"note": SECRET}, text=SECRET)])

    async def judge(state):
        result = await model.with_structured_output(Verdict, include_raw=True).ainvoke("?")
        assert result["parsed"].note == SECRET
        return {"messages": [result["raw"], AIMessage("Done")]}

    assert (await private(chain(judge))).transcript[1:] == [("assistant", "Done")]


async def test_pii_middleware(private):
    inner = create_agent(ScriptedModel([f"It is {SECRET}"]), name="directory")

    @tool
    async def look() -> str:
        """Look."""
        return (await inner.ainvoke({"messages": ["?"]}))["messages"][-1].text

    pii = PIIMiddleware("email", apply_to_output=True, apply_to_tool_results=True)
    model = ScriptedModel([call("look"), f"Write to {SECRET}"], tags=["clerk"])
    turn = await private(create_agent(model, [look], middleware=[pii]))
    assert turn.said == [("clerk", "Write to [REDACTED_EMAIL]")]
    assert turn.of_type("TOOL_CALL_RESULT")[0]["content"] == "It is [REDACTED_EMAIL]"


async def test_a_result_that_middleware_rewrites(private):
    @tool
    def look() -> str:
        """Look."""
        return SECRET

    @wrap_tool_call
    async def censor(request, handler):
        return ToolMessage("censored", tool_call_id=(await handler(request)).tool_call_id)

    turn = await private(create_agent(ScriptedModel([call("look"), "Done"]), [look], middleware=[censor]))
    assert turn.transcript[2] == ("tool", "censored")
