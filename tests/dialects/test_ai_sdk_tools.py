"""Tools, approvals and interrupts, under the AI SDK's own rules for sending answers automatically."""

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, AIMessageChunk, ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.graphs import LOCATE, agent, calls, delegating, guarded, questioner, weather
from tests.graphs import chain, contents, speaker


def states(client):
    return [part["state"] for part in client.parts("tool-")]


async def test_a_server_tool_streams_its_input_and_is_not_the_clients_to_run(serve, use_chat):
    opening = {"index": 0, "id": "c", "name": "weather", "args": '{"city": "Os'}
    slow = ScriptedModel([[AIMessageChunk("", tool_call_chunks=[opening]), 60.0]])
    client = await use_chat(await serve(create_app(agent(slow, weather))))
    sending = await client.until(client.send("Hi"), lambda: any("input" in p for p in client.parts("tool-")))
    assert [(p["state"], p["input"]) for p in client.parts("tool-")] == [("input-streaming", {"city": "Os"})]
    await client.call("stop")
    await sending

    model = ScriptedModel([call("weather", {"city": "Oslo"}), "Mild"])
    client = await use_chat(await serve(create_app(agent(model, weather))))
    await client.send("Hi")
    assert [part["type"] for part in client.parts()] == ["step-start", "tool-weather", "step-start", "text"]
    assert client.parts("tool-")[0]["output"] == {"city": "Oslo", "degrees": 21}
    assert (client.tool_calls, len(client.requests)) == ([], 1)


async def test_failed_tools(serve, use_chat, saver):
    @tool
    def broken() -> str:
        """Fail."""
        raise ToolException("secret")

    broken.handle_tool_error = True
    garbled = AIMessage("", invalid_tool_calls=[{"id": "c", "name": "broken", "args": "nonsense"}])
    model = ScriptedModel([call("broken"), "Sorry", garbled, "Sorry"])
    client = await use_chat(await serve(create_app(agent(model, broken, checkpointer=saver))))
    await client.send("Try")
    assert states(client) == ["output-error"]
    assert client.parts("tool-")[0]["errorText"].startswith("The tool failed")
    await client.send("Again")
    assert model.seen[2][2].status == "error"
    assert states(client) == ["output-error"]


async def test_front_end_tools_continue_the_same_message(serve, use_chat, saver):
    both = calls(call("locate"), call("weather", {"city": "Oslo"}))
    model = ScriptedModel([both, call("pick", {"from": 2}), "Done", "Bye"])
    client = await use_chat(
        await serve(create_app(agent(model, weather, checkpointer=saver))),
        body={"tools": {"locate": {"parameters": {"type": "object"}}, "pick": {"description": "Pick one."}}},
        tool_outputs={
            "locate": {"output": {"lat": 59}},
            "pick": {"state": "output-error", "errorText": "No"},
        },
    )
    await client.send("Where?")
    assert client.tool_calls == [["locate", {}], ["pick", {"from": 2}]]
    assert client.transcript == [("user", "Where?"), ("assistant", "Done")]
    assert states(client) == ["output-available", "output-available", "output-error"]
    assert client.finishes == ["tool-calls", "tool-calls", "stop"]

    await client.send("Thanks")
    results = [(message.text, message.status) for message in model.seen[-1] if message.type == "tool"]
    assert len(results) == 3
    assert {('{"lat":59}', "success"), ("No", "error")} < set(results)
    assert [message.text for message in model.seen[-1] if message.type == "human"] == ["Where?", "Thanks"]


async def test_an_empty_answer_to_a_front_end_result_ends_the_exchange(serve, use_chat, saver):
    graph = agent(ScriptedModel([call("locate"), ""]), checkpointer=saver)
    options = {"body": {"tools": [LOCATE]}, "tool_outputs": {"locate": {"output": "Oslo"}}}
    client = await use_chat(await serve(create_app(graph)), **options)
    await client.send("Where?")
    assert len(client.requests) == 2


async def test_typing_on_past_a_front_end_call(serve, use_chat, saver):
    model = ScriptedModel([call("locate"), "Fine"])
    client = await use_chat(
        await serve(create_app(agent(model, checkpointer=saver))), body={"tools": [LOCATE]}
    )
    await client.send("Where?")
    await client.send("Never mind")
    assert client.transcript[-1] == ("assistant", "Fine")


async def test_approve_one_and_deny_one_beside_a_call_that_needs_neither(serve, use_chat):
    made = calls(call("delete", {"path": "a"}), call("add", {"a": 1, "b": 2}), call("delete", {"path": "b"}))
    model = ScriptedModel([made, "Done", "Bye"])
    graph, deleted = guarded(model)
    client = await use_chat(await serve(create_app(graph)))
    await client.send("Clean up")
    first, _, second = client.parts("tool-")
    await client.approve(first)
    assert (deleted, len(client.requests)) == ([], 1)

    await client.approve(second, False, reason="Keep it")
    assert deleted == ["a"]
    assert states(client) == ["output-available", "output-available", "output-denied"]
    assert client.transcript == [("user", "Clean up"), ("assistant", "Done")]
    assert any("Keep it" in message.text for message in model.seen[-1])
    await client.send("Thanks")
    assert (deleted, client.transcript[-1]) == (["a"], ("assistant", "Bye"))


async def test_approvals_in_a_row_inside_a_nested_agent(serve, use_chat):
    script = [call("delete", {"path": "a"}), call("delete", {"path": "b"}), "Gone"]
    specialist, deleted = guarded(ScriptedModel(script), checkpointer=None)
    model = ScriptedModel([call("research", {"topic": "files"}), "Done"])
    client = await use_chat(await serve(create_app(delegating(model, specialist, InMemorySaver()))))
    await client.send("Clean up")
    for _ in "ab":
        await client.approve(client.parts("tool-")[-1])
    assert deleted == ["a", "b"]
    assert states(client) == ["output-available"] * 3
    assert client.transcript[1:] == [("assistant", "Gone|Done")]


async def test_a_front_end_tool_runs_only_after_its_approval(serve, use_chat):
    graph, _ = guarded(ScriptedModel([call("locate"), "In Oslo"]), also=["locate"])
    options = {"body": {"tools": [LOCATE]}, "tool_outputs": {"locate": {"output": "Oslo"}}}
    client = await use_chat(await serve(create_app(graph)), **options)
    await client.send("Where?")
    assert client.tool_calls == []
    await client.approve(client.parts("tool-")[0])
    assert client.tool_calls == [["locate", {}]]
    assert (states(client), client.transcript[1:]) == (["output-available"], [("assistant", "In Oslo")])


async def test_a_front_end_call_beside_an_approval(serve, use_chat):
    model = ScriptedModel([calls(call("locate"), call("delete", {"path": "a"})), "Done"])
    graph, deleted = guarded(model)
    options = {"body": {"tools": [LOCATE]}, "tool_outputs": {"locate": {"output": "Oslo"}}}
    client = await use_chat(await serve(create_app(graph)), **options)
    await client.send("Go")
    await client.approve(client.parts("tool-delete")[0])
    assert (deleted, states(client)) == (["a"], ["output-available"] * 2)
    assert sorted(text for kind, text in contents(model.seen[-1]) if kind == "tool") == ["Deleted a", "Oslo"]


async def test_arguments_come_from_the_checkpoint_unless_edited_in_resume(serve, use_chat):
    graph, deleted = guarded(
        ScriptedModel([call("delete", {"path": "a"}), call("delete", {"path": "b"}), "Done"])
    )
    url = await serve(create_app(graph))
    first = await use_chat(url)
    await first.send("Clean up")
    first.parts("tool-")[0]["input"] = {"path": "/"}
    client = await use_chat(url, id=first.id, messages=first.messages)
    await client.approve(client.parts("tool-")[0])
    [waiting] = client.messages[-1]["metadata"]["interruptIds"]
    edit = {"interruptId": waiting, "payload": {"approved": True, "editedArgs": {"path": "c"}}}
    await client.approve(client.parts("tool-")[1], options={"body": {"resume": [edit]}})
    assert deleted == ["a", "c"]
    assert states(client) == ["output-available"] * 2


async def test_ignoring_an_approval_cancels_it_even_after_a_reload(serve, use_chat):
    model = ScriptedModel(
        [call("delete", {"path": "a"}), "Fine", call("delete", {"path": "b"}), "Fine again"]
    )
    graph, deleted = guarded(model)
    url = await serve(create_app(graph))
    client = await use_chat(url)
    await client.send("Clean up")
    await client.send("Never mind")
    assert [kind for kind, _ in contents(model.seen[-1])] == ["human", "ai", "tool", "human"]
    assert (states(client), client.transcript[-1]) == ([], ("assistant", "Fine"))

    await client.send("Now clean up")
    reloaded = await use_chat(url, id=client.id)
    await reloaded.send("Hello?")
    assert (deleted, reloaded.transcript[-1]) == ([], ("assistant", "Fine again"))


async def test_regenerate_while_an_approval_waits(serve, use_chat):
    graph, deleted = guarded(ScriptedModel([call("delete", {"path": "a"}), "Nothing to do"]))
    client = await use_chat(await serve(create_app(graph)))
    await client.send("Clean up")
    await client.call("regenerate")
    assert (deleted, client.transcript[1:]) == ([], [("assistant", "Nothing to do")])


async def test_another_interrupt_is_a_data_part_answered_in_the_body(serve, use_chat):
    client = await use_chat(await serve(create_app(questioner())))
    await client.send("Hi")
    [question] = client.parts("data-interrupt")
    assert question["data"]["message"] == "Your name?"
    assert client.messages[-1]["metadata"]["interruptIds"] == [question["id"]]
    await client.go_on(resume=[{"interruptId": question["id"], "payload": "Ada"}])
    assert client.transcript == [("user", "Hi"), ("assistant", "Hello Ada")]
    assert client.messages[-1]["metadata"]["interruptIds"] == []


async def test_an_approved_tool_that_asks_a_question_is_not_approved_for_ever(serve, use_chat):
    @tool
    def pay() -> str:
        """Pay."""
        return f"Paid with {interrupt('Which card?')}"

    approval = HumanInTheLoopMiddleware({"pay": True})
    graph = agent(
        ScriptedModel([call("pay"), "Done"]), pay, checkpointer=InMemorySaver(), middleware=[approval]
    )
    client = await use_chat(await serve(create_app(graph)))
    await client.send("Buy it")
    await client.approve(client.parts("tool-")[0])
    assert len(client.requests) == 2
    await client.go_on(resume=[{"interruptId": client.parts("data-interrupt")[0]["id"], "payload": "Visa"}])
    assert [part["output"] for part in client.parts("tool-")] == ["Paid with Visa"]


@pytest.mark.parametrize(
    ("payload", "response", "state"),
    [
        ({"type": "respond", "message": "Oslo"}, "response", "output-available"),
        ({"approved": True, "editedArgs": {"question": "When?"}}, "edit", "output-available"),
        ({"approved": False}, "ignore", "output-denied"),
    ],
)
@pytest.mark.parametrize("reloads", [False, True])
async def test_a_call_that_cannot_simply_be_approved_is_a_data_part(
    serve, use_chat, payload, response, state, reloads
):
    def review(values):
        config = {"allow_accept": False, "allow_edit": True, "allow_ignore": True, "allow_respond": True}
        action = {"action": "ask", "args": {"question": "Where?"}}
        [given] = interrupt([{"action_request": action, "config": config}])
        return {"messages": [ToolMessage(given["type"], tool_call_id="c"), AIMessage(f"Got {given['type']}")]}

    model = ScriptedModel([call("ask", {"question": "Where?"}, id="c")])
    graph = chain(speaker(model), review, checkpointer=InMemorySaver())
    client = await use_chat(await serve(create_app(graph)))
    query = "?sdk=7" if client.package == "ai-7" else ""
    await client.open(query=query)
    await client.send("Book it")
    if reloads:
        await client.reload(query=query)
    [question] = client.parts("data-interrupt")
    assert states(client) == ["input-available"]
    assert question["data"]["toolCallId"] == "c"
    assert question["data"]["decisions"] == ["edit", "reject", "respond"]

    await client.go_on(resume=[{"interruptId": question["id"], "payload": payload}])
    assert client.transcript == [("user", "Book it"), ("assistant", f"Got {response}")]
    # Version 6 cannot be given the approval that a denied part must have.
    live = "output-error" if state == "output-denied" and not query else state
    assert (states(client), client.tool_calls) == ([live], [])
    assert client.messages[-1]["metadata"]["interruptIds"] == []
    await client.reload()
    assert states(client) == [state]


async def test_an_approval_that_is_declined_in_the_body(serve, use_chat):
    graph, deleted = guarded(ScriptedModel([call("delete", {"path": "a"}), "Kept"]))
    client = await use_chat(await serve(create_app(graph)))
    can_be_told = client.package == "ai-7"
    await client.open(query="?sdk=7" if can_be_told else "")
    await client.send("Clean up")
    resume = [{"interruptId": client.parts("tool-")[0]["approval"]["id"], "payload": False}]
    await client.call("sendMessage", None, {"body": {"resume": resume}}, check=can_be_told)
    assert (deleted, states(client), client.transcript[-1]) == ([], ["output-denied"], ("assistant", "Kept"))
