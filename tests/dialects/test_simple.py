"""The simple dialect: its requests and its events."""

import jsonpatch
import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, RetryPolicy

from agui_langgraph import Caller, Limits, create_app, ui
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.flat import asking, read_until, run, said
from tests.dialects.graphs import LOCATE, agent, guarded, questioner, redacting, thinking
from tests.graphs import add, chain, chat, contents, speaker
from tests.support import http_client, of_type, open_stream


def transcript(*texts):
    return [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(texts)]


def own_fields(event):
    common = ("seq", "timestamp", "runId", "agentId", "messageId")
    return {name: value for name, value in event.items() if name not in common}


async def test_text_reasoning_and_a_tool_call(serve):
    model = ScriptedModel([call("add", {"a": 1, "b": 2}, id="c"), thinking("Let me see", "It is 3")])
    events = await run(await serve(create_app(agent(model, add))), asking("1 + 2?"))
    assert (said(events), said(events, "reasoning-delta")) == (
        [("helper", "It is 3")],
        [("helper", "Let me see")],
    )
    start, *deltas, result = [event for event in events if event["type"].startswith("tool")]
    assert own_fields(start) == {"type": "tool-call-start", "toolCallId": "c", "toolName": "add"}
    assert "".join(event["argsDelta"] for event in deltas) == '{"a": 1, "b": 2}'
    assert (result["result"], result["status"], type(result["durationMs"])) == ("3", "success", int)
    assert result["messageId"] == start["messageId"]
    assert (events[-1]["outcome"], events[-1]["usage"][0]["model"]) == ("success", "scripted")


async def test_whole_transcripts(serve, saver):
    model = ScriptedModel(["one", "two", "three"])
    url = await serve(create_app(chat(model, checkpointer=saver)))
    thread_id = (await run(url, asking("yes")))[0]["threadId"]
    for texts in (["yes", "one", "yes"], ["yes", "one", "yes", "two", "yes"]):
        events = await run(url, {"threadId": thread_id, "messages": transcript(*texts)})
        assert [message.text for message in model.seen[-1]] == texts
    assert [event["type"] for event in events] == ["start", "text-delta", "finish"]


async def test_only_the_new_message_even_if_it_repeats(serve):
    model = ScriptedModel(["one", "two"])
    url = await serve(create_app(chat(model, checkpointer=InMemorySaver()), client_system_messages=True))
    for _ in range(2):
        messages = [{"role": "system", "content": "Be brief"}, *transcript("yes")]
        await run(url, {"threadId": "t", "messages": messages})
    assert [message.text for message in model.seen[-1]] == ["Be brief", "yes", "one", "yes"]


async def test_a_message_whose_run_failed_is_not_taken_twice(serve, saver):
    model = ScriptedModel([TimeoutError("secret"), "ok"])
    url = await serve(create_app(chat(model, checkpointer=saver)))
    error = (await run(url, asking("a", threadId="t")))[-1]
    assert (error["type"], error["code"], error["retryable"]) == ("error", "graph_error", True)
    assert "secret" not in error["message"]
    await run(url, {"threadId": "t", "messages": [*transcript("a"), *transcript("b")]})
    assert contents(model.seen[-1]) == [("human", "a"), ("human", "b")]


async def test_a_message_sent_again_after_an_error_does_not_run_its_tool_again(serve):
    model = ScriptedModel([call("add", {"a": 1, "b": 2}), TimeoutError(), "Three", "Still three"])
    url = await serve(create_app(agent(model, add, checkpointer=InMemorySaver())))
    failed, again, _ = [await run(url, asking("Add", threadId="t")) for _ in range(3)]
    assert (failed[-1]["type"], of_type(again, "tool-call-start")) == ("error", [])
    assert [message.text for message in model.seen[2]] == ["Add", "", "3"]
    assert [message.text for message in model.seen[3]] == ["Add", "", "3", "Three", "Add"]


async def test_own_ids_regenerate_and_a_repeated_request_runs_once(serve):
    model = ScriptedModel(["one", "again", "two"])
    url = await serve(create_app(chat(model, checkpointer=InMemorySaver())))
    for _ in range(2):
        await run(url, {"threadId": "t", "messages": [{"id": "u", "role": "user", "content": "a"}]})
    body = asking("b", threadId="t", runId="r")
    assert said(await run(url, body)) == said(await run(url, body))
    assert contents(model.seen[-1]) == [("human", "a"), ("ai", "again"), ("human", "b")]


@pytest.mark.parametrize(
    "history", [{}, {"messages": transcript("Go")}, {"messages": transcript("Go", "Wait")}]
)
async def test_an_approval_is_answered_with_or_without_the_transcript(serve, history):
    graph, deleted = guarded(ScriptedModel([call("delete", {"path": "a"}, id="c", text="Wait"), "Done"]))
    url = await serve(create_app(graph))
    _, text, *_, question, finish = await run(url, asking("Go", threadId="t"))
    assert (question["type"], question["toolCallId"], finish["outcome"]) == ("interrupt", "c", "interrupt")
    assert (question["agentId"], question["messageId"]) == ("helper", text["messageId"])

    resume = [{"interruptId": question["interruptId"], "payload": True}]
    events = await run(url, {"threadId": "t", "resume": resume, **history})
    assert (deleted, said(events)) == (["a"], [("helper", "Done")])
    assert of_type(events, "tool-result")[0]["messageId"] == text["messageId"]


async def test_a_new_message_cancels_an_interrupt_but_is_not_lost_beside_an_answer(serve):
    url = await serve(create_app(questioner()))
    await run(url, asking("Hi", threadId="t"))
    [question] = of_type(await run(url, asking("Hello?", threadId="t")), "interrupt")
    assert question["value"] == {"message": "Your name?"}
    resume = [{"interruptId": question["interruptId"], "payload": "Ada"}]
    async with http_client() as http:
        response = await http.post(f"{url}simple", json=asking("More", threadId="t", resume=resume))
    assert response.json()["code"] == "resume_with_message"


async def test_a_repeated_request_that_cancelled_an_interrupt_runs_once(serve):
    graph, _ = guarded(model := ScriptedModel([call("delete", {"path": "a"}), "Paid", "Paid again"]))
    url = await serve(create_app(graph))
    await run(url, asking("Delete it", threadId="t"))
    body = asking("Pay", threadId="t", runId="r")
    assert said(await run(url, body)) == said(await run(url, body)) == [("helper", "Paid")]
    assert len(model.seen) == 2


async def test_a_retry_says_what_stays_of_the_failed_reply(serve):
    model = ScriptedModel([call("add", {"a": 1, "b": 2}), ["Half", ConnectionError()], "Whole"])
    url = await serve(create_app(agent(model, add, checkpointer=InMemorySaver())))
    [made] = of_type(await run(url, asking("1 + 2?", threadId="t")), "tool-call-start")
    events = await run(url, {"threadId": "t", "forwardedProps": {"intent": "retry"}})
    assert (events[0]["kept"], said(events)) == ([made["messageId"]], [("helper", "Whole")])
    assert not of_type(events, "tool-result")


async def test_a_front_end_tool(serve, saver):
    model = ScriptedModel([call("locate", id="c"), "In Oslo"])
    url = await serve(create_app(agent(model, checkpointer=saver)))
    body = asking("Where?", threadId="t", tools=[LOCATE])
    assert (await run(url, body))[-1]["pendingToolCallIds"] == ["c"]
    made = {"id": "c", "function": {"name": "locate", "arguments": "{}"}}
    body["messages"] += [
        {"role": "assistant", "toolCalls": [made]},
        {"role": "tool", "toolCallId": "c", "content": "Oslo"},
    ]
    assert [event["type"] for event in (await run(url, body))[:2]] == ["start", "text-delta"]
    assert contents(model.seen[-1]) == [("human", "Where?"), ("ai", ""), ("tool", "Oslo")]


async def test_components_progress_and_status(serve):
    @tool
    def search() -> str:
        """Search."""
        ui.status("Searching")
        ui.progress("Reading", done=1, total=2)
        table = ui.mount("table", {"rows": []}, id="t")
        table.append("/rows", 1)
        table.unmount()
        return "Found"

    url = await serve(create_app(agent(ScriptedModel([call("search", id="c"), "Done"]), search)))
    events = of_type(
        await run(url, asking("Go")), "status", "progress", "ui-component", "ui-patch", "ui-remove"
    )
    mounted = {"componentType": "table", "props": {"rows": []}, "status": "streaming", "toolCallId": "c"}
    assert [own_fields(event) for event in events] == [
        {"type": "status", "message": "Searching"},
        {"type": "progress", "message": "Reading", "done": 1, "total": 2, "toolCallId": "c"},
        {"type": "ui-component", "componentId": "t", **mounted},
        {"type": "ui-patch", "componentId": "t", "patch": [{"op": "add", "path": "/rows/-", "value": 1}]},
        {"type": "ui-remove", "componentId": "t"},
    ]
    assert {event["agentId"] for event in events} == {"helper"}


async def test_state(serve):
    class Counter(MessagesState):
        count: int

    def step(state):
        return {"count": state.get("count", 0) + 1}

    graph = chain(step, state=Counter, checkpointer=InMemorySaver())
    url = await serve(create_app(graph, readonly_state=["count"]))
    await run(url, asking("a", threadId="t"))
    _, state, change, _ = await run(url, asking("b", threadId="t"))
    assert (state["state"], jsonpatch.apply_patch(state["state"], change["patch"])) == (
        {"count": 1},
        {"count": 2},
    )


async def test_a_retry_rolls_its_first_attempt_back_once(serve):
    model = ScriptedModel([["Half", ConnectionError()], "Whole"])
    retry = RetryPolicy(initial_interval=0, jitter=False)
    builder = StateGraph(MessagesState).add_node("speak", speaker(model), retry_policy=retry)
    events = await run(await serve(create_app(builder.add_edge(START, "speak").compile())), asking("Hi"))
    _, half, rollback, whole, _ = events
    assert own_fields(rollback) == {"type": "rollback", "reason": "retried", "soft": False}
    assert rollback["messageId"] == half["messageId"] != whole["messageId"]


async def test_a_redacted_reply_is_replaced(serve, saver):
    events = await run(await serve(create_app(redacting(ScriptedModel(["hunter2"]), saver))), asking("Hi"))
    _, text, replaced, _ = events
    assert own_fields(replaced) == {"type": "replace", "text": "***"}
    assert replaced["messageId"] == text["messageId"]


async def test_a_call_that_the_graph_rewrites_is_replaced(serve):
    def rewrite(state):
        last = state["messages"][-1]
        return {"messages": [call("add", {"a": 0}, id="c").model_copy(update={"id": last.id})]}

    graph = chain(speaker(ScriptedModel([call("add", {"a": 1}, id="c")])), rewrite)
    [replaced] = of_type(await run(await serve(create_app(graph)), asking("Hi")), "replace")
    assert own_fields(replaced) == {"type": "replace", "toolCallId": "c", "args": '{"a":0}'}


async def test_a_run_of_unseen_events_still_has_heartbeats(serve):
    def loop(state):
        return Command(goto="loop")

    caller = Caller(config={"recursion_limit": 10**6})
    app = create_app(chain(loop), authenticate=lambda request: caller, limits=Limits(heartbeat=0.05))
    async with open_stream(f"{await serve(app)}simple", asking("Hi")) as stream:
        events = await read_until(stream, "\n:\n")
    assert [event["type"] for event in events] == ["start"]


async def test_a_redacted_user_message_is_not_the_agents_text(serve):
    def redact(state):
        return {"messages": [HumanMessage("***", id="u"), AIMessage("Removed")]}

    body = {"messages": [{"id": "u", "role": "user", "content": "hunter2"}]}
    events = await run(await serve(create_app(chain(redact))), body)
    assert [text for _, text in said(events)] == ["Removed"]
    assert [(event["messageId"], event["text"]) for event in of_type(events, "replace")] == [("u", "***")]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ([], "body"),
        ({}, "messages"),
        ({"messages": "Hi"}, "messages"),
        ({"messages": ["Hi"]}, "messages.0"),
        ({"messages": [{"role": "robot", "content": "Hi"}]}, "messages.0"),
        ({"messages": [{"role": "user"}]}, "messages.0.user.content"),
        (asking("Hi", threadId=7), "threadId"),
    ],
)
async def test_a_bad_body_is_refused_by_field(serve, body, field):
    url = await serve(create_app(chat(ScriptedModel([]))))
    async with http_client() as http:
        response = await http.post(f"{url}simple", json=body)
    assert (response.status_code, response.json()["field"]) == (422, field)
