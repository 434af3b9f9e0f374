"""Graphs and front ends written for CopilotKit or ag-ui-langgraph."""

import json
from typing import Any, TypedDict

import pytest
from copilotkit import CopilotKitState
from copilotkit import langgraph as kit
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.callbacks import adispatch_custom_event
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain
from tests.support import post, run_input, texts
from tests.threads.test_frontend_tools import CONTEXT, PICK


async def test_conventional_state_keys(site):
    keys = TypedDict("keys", {**CopilotKitState.__annotations__, "tools": list, "ag-ui": Any})
    seen = []

    def look(state):
        seen.append(state)

    app = await site(chain(look, state=keys))
    await app.run("a", tools=[PICK], context=CONTEXT)
    await app.run("b")
    assert seen[0]["tools"] == seen[0]["ag-ui"]["tools"] == [PICK]
    assert seen[0]["copilotkit"] == {"actions": [PICK], "context": CONTEXT}
    assert seen[0]["ag-ui"]["context"][0].value == "Checkout"
    assert seen[1]["tools"] == seen[1]["ag-ui"]["context"] == seen[1]["copilotkit"]["actions"] == []


class Writing(MessagesState):
    document: str
    count: int
    secret: str


async def test_predicted_state_is_not_undone_before_the_tool_writes(site):
    rules = [{"state_key": "document", "tool": "write", "tool_argument": "text"}]
    model = ScriptedModel([call("write", {"text": "New"})])

    async def draft(state, config):
        config = kit.copilotkit_customize_config(config, emit_intermediate_state=rules)
        return {"messages": [await model.ainvoke(state["messages"], config)], "count": 1}

    def write(state):
        return {"document": "New"}

    turn = await (await site(chain(draft, write, state=Writing), shared_state=["document", "count"])).run("a")
    predict, arguments, state = turn.of_type("CUSTOM", "TOOL_CALL_START", "STATE_DELTA", "STATE_SNAPSHOT")
    assert (predict["name"], predict["value"], arguments["toolCallName"]) == ("PredictState", rules, "write")
    assert state["snapshot"] == turn.state == {"document": "New", "count": 1}


async def test_emit_helpers(site):
    async def work(state, config):
        await kit.copilotkit_emit_message(config, "Working")
        await kit.copilotkit_emit_tool_call(config, name="search", args={"q": "x"})
        await kit.copilotkit_emit_state(config, {"document": "Draft", "secret": "hunter2"})
        await adispatch_custom_event("manually_emit_message", {"message_id": "m", "message": "Done"})
        await kit.copilotkit_exit(config)
        return {"document": "Final", "messages": [AIMessage("Done", id="m")]}

    turn = await (await site(chain(work, state=Writing), shared_state=["document"])).run("a")
    assert [text for _, text in turn.transcript] == ["a", "Working", "", "", "Done"]
    assert list(texts(turn.events, "TOOL_CALL_ARGS").values()) == ['{"q":"x"}']
    assert [event["snapshot"] for event in turn.of_type("STATE_SNAPSHOT")] == [{"document": "Draft"}]
    assert turn.state == {"document": "Final"}
    assert [event["name"] for event in turn.of_type("CUSTOM")] == ["Exit"]


async def test_emit_tool_calls_by_name(site):
    reply = AIMessage("Hidden", tool_calls=[*call("shown").tool_calls, *call("private").tool_calls])

    async def work(state, config):
        config = kit.copilotkit_customize_config(config, emit_messages=False, emit_tool_calls=["shown"])
        return {"messages": [await ScriptedModel([reply]).ainvoke("?", config)]}

    turn = await (await site(chain(work))).run("a")
    assert [made["function"]["name"] for made in turn.messages[1]["toolCalls"]] == ["shown"]
    assert "Hidden" not in str(turn.events)


@pytest.mark.parametrize(
    ("sent", "received"), [('{"ok": true}', {"ok": True}), ("yes", "yes"), (False, False)]
)
async def test_on_interrupt_with_command_resume(site, sent, received):
    got = []

    def ask(state):
        got.append(interrupt({"question": "Sure?"}))

    app = await site(chain(ask), legacy_interrupts=True)
    tab = app.new_tab(version="0.0.59")
    asked = await app.run("a", tab=tab, run_id="same")
    [notice] = asked.of_type("CUSTOM")
    assert (notice["name"], json.loads(notice["value"])) == ("on_interrupt", {"question": "Sure?"})
    assert "outcome" not in asked.events[-1]
    for _ in range(2):
        await app.run(tab=tab, run_id="same", forwarded_props={"command": {"resume": sent}})
    assert got == [received]


async def test_old_clients_get_both_forms_and_may_answer_a_batch(site):
    reply = AIMessage("", tool_calls=[call("add", {"a": n, "b": n}).tool_calls[0] for n in (1, 2)])
    model = ScriptedModel([reply, "Done"])
    app = await site(create_agent(model, [add], middleware=[HumanInTheLoopMiddleware({"add": True})]))
    old = {"thread_id": app.thread_id, "protocol_version": None}
    *_, notice, finished = await post(app.url, run_input(**old))
    assert len(json.loads(notice["value"])["action_requests"]) == len(finished["outcome"]["interrupts"]) == 2
    decisions = {"decisions": [{"type": "reject"}, {"type": "approve"}]}
    await post(app.url, run_input(None, forwarded_props={"command": {"resume": decisions}}, **old))
    assert [(m.status, m.text == "4") for m in model.seen[1][2:]] == [("error", False), ("success", True)]


async def test_copilotkit_interrupt_encodes_its_messages(site):
    def ask(state):
        return {"messages": [AIMessage(kit.copilotkit_interrupt(message="Name?")[0])]}

    app = await site(chain(ask), legacy_interrupts=True)
    value = json.loads((await app.run("a")).of_type("CUSTOM")[0]["value"])
    assert (
        value["__copilotkit_messages__"][0]["content"] == value["__copilotkit_interrupt_value__"] == "Name?"
    )
    assert (await app.run(forwarded_props={"command": {"resume": "Ada"}})).said == [("LangGraph", "Ada")]
