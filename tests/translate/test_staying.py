"""Which replies stay in the conversation, and which are taken back."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import after_agent, after_model, wrap_model_call
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.ui import push_ui_message
from langgraph.types import CachePolicy, interrupt

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, chat, contents, speaker
from tests.translate.support import translate
from tests.ui.support import answers, history


class State(MessagesState):
    note: str


def noting(text, **options):
    async def route(state):
        return {"note": (await ScriptedModel([text], **options).ainvoke("?")).text}

    return route


def answering(text="Answer"):
    return speaker(ScriptedModel(lambda _: text))


def asking(agent):
    @tool
    async def ask() -> str:
        """Ask."""
        await agent.ainvoke({"messages": ["?"]})
        return "asked"

    return create_agent(ScriptedModel([call("ask"), "Answer"]), [ask])


async def test_a_router_streams_and_goes_once_there_is_an_answer():
    thinks = AIMessage([{"type": "reasoning", "reasoning": "Hm"}, {"type": "text", "text": "billing"}])
    run = await translate(chain(noting(thinks), answering(), state=State))
    assert (run.live, set(run.reasons)) == ("billingAnswer", {"working"})
    assert [message["content"] for message in run.messages] == ["Hi", "Answer"]


class Reported(State):
    final_text: str
    report: str


def writing(key, text, ending=""):
    async def write(state):
        return {key: (await ScriptedModel([text]).ainvoke("?")).text + ending}

    return write


@pytest.mark.parametrize("key", ["report", "final_text"])
@pytest.mark.parametrize("ending", ["", "\n\n[1]"])
async def test_a_result_that_the_graph_keeps_beside_its_chat_stays(key, ending):
    graph = chain(
        answering("The plan"), writing(key, "All about tides", ending), noting("tides"), state=Reported
    )
    run = await translate(graph)
    assert (run.said, run.inner) == (["The plan", "All about tides"], ["All about tides"])


async def test_such_a_result_stays_across_a_pause():
    def review(state):
        interrupt("Publish?")

    nodes = answering("The plan"), writing("report", "All about tides"), review
    paused = await translate(chain(*nodes, state=Reported, checkpointer=InMemorySaver()))
    assert (await paused.resume("yes")).said == ["The plan", "All about tides"]


async def test_such_a_result_goes_if_an_answer_follows_it():
    run = await translate(chain(writing("report", "Raw findings"), answering(), state=Reported))
    assert run.said == ["Answer"]


async def test_without_a_stored_answer_it_stays():
    run = await translate(chain(noting("The report"), state=State))
    assert run.said == run.inner == ["The report"]


async def test_words_that_lead_up_to_a_tool_are_no_answer():
    async def look_up(state):
        asked = await ScriptedModel([call("add", {"a": 1, "b": 1}, text="Let me see")]).ainvoke("?")
        return {"messages": [asked, await add.ainvoke(asked.tool_calls[0])]}

    assert (await translate(chain(look_up, noting("It is 2"), state=State))).said == ["Let me see", "It is 2"]


@pytest.mark.parametrize("label", [{"tags": ["scout"]}, {"metadata": {"agent_id": "scout"}}])
async def test_a_tagged_call_stays(label):
    run = await translate(chain(noting("Findings", **label), answering(), state=State))
    assert (run.said, run.inner) == (["Findings", "Answer"], ["Findings"])


async def test_a_nested_agents_turns_stay_but_not_its_grader():
    inner = chain(noting("relevant"), answering("From within"), state=State)
    run = await translate(asking(inner))
    assert (run.said, run.inner) == (["From within", "Answer"], ["From within"])


async def test_a_nested_turn_under_a_private_key_stays():
    async def research(state):
        return {"researcher_messages": [await ScriptedModel(["Notes"]).ainvoke("?")]}

    inner = chain(research, state=TypedDict("Own", {"researcher_messages": Annotated[list, operator.add]}))
    assert (await translate(asking(inner))).said == ["Notes", "Answer"]


@pytest.mark.parametrize("runs_it", [True, False])
async def test_an_unstored_call_stays_only_if_its_tool_ran(runs_it):
    async def plan(state):
        asked = await ScriptedModel([call("add", {"a": 1, "b": 1})]).ainvoke("?")
        if runs_it:
            await add.ainvoke(asked.tool_calls[0])

    run = await translate(chain(plan, answering()))
    assert [message["content"] for message in run.messages] == [
        "Hi",
        *(["", "2"] if runs_it else []),
        "Answer",
    ]


@pytest.mark.parametrize("tags", [[], ["writer"]])
@pytest.mark.parametrize("rewrite", [lambda text: "Blocked.", lambda text: f"{text}\n\nSources: a"])
async def test_a_replaced_reply_goes_before_the_new_one_comes(tags, rewrite):
    async def answer(state):
        return {"messages": [AIMessage(rewrite((await ScriptedModel(["Raw"], tags=tags).ainvoke("?")).text))]}

    run = await translate(chain(answer))
    assert (run.said, run.reasons) == ([rewrite("Raw")], ["replaced"])
    assert [event["type"] for event in run.of_type("CUSTOM", "TEXT_MESSAGE_START")][1] == "CUSTOM"


async def test_a_tagged_reply_that_its_node_keeps_was_not_replaced():
    async def answer(state):
        plan = await ScriptedModel(["The plan"], tags=["planner"]).ainvoke("?")
        return {"note": f"Plan: {plan.text}", "messages": [AIMessage("Done")]}

    assert (await translate(chain(answer, state=State))).said == ["The plan", "Done"]


async def test_a_summary_that_trims_the_context_replaces_nothing():
    def summarize(state):
        return {"messages": [*(RemoveMessage(each.id) for each in state["messages"]), AIMessage("Summary")]}

    assert (await translate(chain(answering(), summarize))).said == ["Answer", "Summary"]


@wrap_model_call
async def wraps(request, handler):
    await handler(request)
    return AIMessage("Blocked.")


@after_model
def removes(state, runtime):
    return {"messages": [RemoveMessage(state["messages"][-1].id), AIMessage("Blocked.")]}


@after_model
def reuses_the_id(state, runtime):
    return {"messages": [AIMessage("Blocked.", id=state["messages"][-1].id)]}


@after_agent
def changes_it_in_place(state, runtime):
    state["messages"][-1].content = "Blocked."


@pytest.mark.parametrize("guard", [wraps, removes, reuses_the_id, changes_it_in_place])
async def test_a_nested_agents_guardrail(guard):
    run = await translate(asking(create_agent(ScriptedModel(["UNSAFE"]), middleware=[guard], name="inner")))
    assert run.said == ["Blocked.", "Answer"]


@pytest.mark.parametrize("tags", [[], ["writer"]])
async def test_a_draft_before_a_pause_gives_way_to_its_rerun(tags):
    model = ScriptedModel(["First draft", "Second draft"], tags=tags)

    async def write(state):
        draft = await model.ainvoke("?")
        interrupt("Good?")
        return {"messages": [draft]}

    paused = await translate(chain(write, checkpointer=InMemorySaver()))
    run = await paused.resume(True)
    assert (paused.said, run.said, run.reasons) == (["First draft"], ["Second draft"], ["retried"])


@pytest.mark.parametrize("starts_afresh", [False, True])
async def test_a_nested_graphs_finished_steps_show_once_after_a_pause(starts_afresh):
    def by_hand(state):
        push_ui_message("card", {}, state_key=None)
        return {"messages": [AIMessage("By hand")]}

    inner = chain(answering("Streamed"), by_hand, checkpointer=False if starts_afresh else None)

    async def outer(state):
        for _ in range(2):
            await inner.ainvoke({"messages": ["?"]})
        interrupt("Good?")

    run = await (await translate(chain(outer, checkpointer=InMemorySaver()))).resume(True)
    assert (run.said, run.components) == (["Streamed", "By hand"] * 2, [("card", {})] * 2)
    assert bool(run.live) is starts_afresh


async def test_a_draft_from_a_finished_task_stays_through_a_pause():
    @task
    async def write():
        return await ScriptedModel(["The draft"]).ainvoke("?")

    @entrypoint(checkpointer=InMemorySaver())
    async def flow(state: dict):
        draft = await write()
        interrupt("Good?")
        return {"messages": [draft]}

    run = await (await translate(flow)).resume(True)
    assert (run.said, run.live, run.inner) == (["The draft"], "", [])


def review(state):
    interrupt("Good?")


async def test_a_draft_under_review_stays_and_becomes_the_answer():
    def publish(state):
        return {"messages": [AIMessage(state["note"])]}

    def greet(state):
        return {"messages": [AIMessage("On it")]}

    paused = await translate(
        chain(greet, noting("Draft"), review, publish, state=State, checkpointer=InMemorySaver())
    )
    run = await paused.resume(True)
    assert (paused.said, paused.inner) == (["On it", "Draft"], ["Draft"])
    assert (run.said, run.inner, run.live) == (["On it", "Draft"], [], "")


async def test_working_text_from_before_a_pause_goes_after_it():
    paused = await translate(
        chain(noting("billing"), review, answering(), state=State, checkpointer=InMemorySaver())
    )
    assert (paused.said, (await paused.resume(True)).said) == (["billing"], ["Answer"])


async def test_a_graph_that_pauses_for_each_message_still_drops_its_router():
    graph = chain(noting("billing"), answering(), review, state=State, checkpointer=InMemorySaver())
    assert (await translate(graph)).said == ["Answer"]


async def test_the_model_gets_only_what_the_root_stored(serve, connect, checkpointer):
    model = ScriptedModel(["First", "Second"])

    async def work(state):
        await ScriptedModel(["billing"]).ainvoke("?")
        await ScriptedModel(["Findings"], tags=["scout"]).ainvoke("?")
        await chat(ScriptedModel(["Nested"])).ainvoke({"messages": ["?"]})

    client = await connect(await serve(create_app(chain(work, speaker(model), checkpointer=checkpointer))))
    await client.run("One")
    turn = await client.run("Two")
    kept = ["One", "Findings", "Nested", "First", "Two", "Findings", "Nested", "Second"]
    assert [text for _, text in turn.transcript] == kept
    assert contents(model.seen[1]) == [("human", "One"), ("ai", "First"), ("human", "Two")]
    if checkpointer:
        assert [message["content"] for message in await history(client)] == kept


async def test_a_stopped_turn_owes_the_model_its_partial_answer_and_not_its_router(serve, connect):
    model = ScriptedModel([["Half", 30.0], "Second"])

    async def answer(state):
        await ScriptedModel(["billing"]).ainvoke("?")
        return {"messages": [await model.ainvoke(state["messages"])]}

    url = await serve(create_app(chain(answer, checkpointer=InMemorySaver()), on_busy="queue"))
    client = await connect(url)
    await client.run("One", abort_after="Half")
    await client.run("Two")
    assert contents(model.seen[1]) == [("human", "One"), ("ai", "Half"), ("human", "Two")]


async def test_a_draft_and_an_answer_after_a_reload(serve, connect):
    model = ScriptedModel(["First draft", "Second draft"], tags=["writer"])

    async def write(state):
        draft = await model.ainvoke("?")
        return {"messages": [draft, ("user", interrupt("Good?"))]}

    client = await connect(await serve(create_app(chain(write, checkpointer=InMemorySaver()))))
    turn = await client.run(resume=answers(await client.run("Write"), "Lovely"))
    expected = [("user", "Write"), ("assistant", "Second draft"), ("user", "Lovely")]
    assert turn.transcript == [(m["role"], m["content"]) for m in await history(client)] == expected


class Adding(TypedDict):
    messages: Annotated[list, operator.add]


class Plain(TypedDict):
    messages: list


def as_dicts(messages):
    return [m if isinstance(m, dict) else {"role": m.type, "content": m.content} for m in messages]


def reply_to(state):
    return {"role": "assistant", "content": f"re {as_dicts(state['messages'])[-1]['content']}"}


DICT_GRAPHS = {
    "add_messages": (MessagesState, lambda state: [reply_to(state)]),
    "operator.add": (Adding, lambda state: [reply_to(state)]),
    "a plain list": (Plain, lambda state: [*state["messages"], reply_to(state)]),
    "a rebuilt list": (Plain, lambda state: [*as_dicts(state["messages"]), reply_to(state)]),
    "only the reply": (Plain, lambda state: [reply_to(state)]),
}


@pytest.mark.parametrize("case", DICT_GRAPHS)
@pytest.mark.parametrize("is_nested", [False, True])
async def test_dict_messages_give_each_turn_its_own_reply(serve, connect, checkpointer, case, is_nested):
    schema, messages = DICT_GRAPHS[case]
    if is_nested and schema is Adding:
        pytest.skip("LangGraph itself doubles the history here")

    def answer(state):
        return {"messages": messages(state)}

    builder = StateGraph(schema).add_node("n", chain(answer, state=schema) if is_nested else answer)
    client = await connect(await serve(create_app(builder.add_edge(START, "n").compile(checkpointer))))
    for text in "aab":
        turn = await client.run(text)
        assert [said for _, said in turn.said] == [f"re {text}"]
    expected = ["a", "re a", "a", "re a", "b", "re b"]
    assert [text for _, text in turn.transcript] == expected
    if checkpointer:
        assert [message["content"] for message in await history(client)] == expected


CONSTANT = AIMessage("Same")


@pytest.mark.parametrize(
    ("node", "policy"),
    [
        (answering("Same"), CachePolicy(key_func=lambda _: "key")),
        (lambda _: {"messages": [{"role": "ai", "content": "Same"}]}, CachePolicy(key_func=lambda _: "key")),
        (lambda _: {"messages": [CONSTANT]}, None),
        (speaker(ScriptedModel(lambda _: AIMessage("Same", id="always"))), None),
    ],
)
async def test_a_cached_or_constant_reply_answers_each_turn(serve, connect, checkpointer, node, policy):
    builder = StateGraph(MessagesState).add_node("n", node, cache_policy=policy).add_edge(START, "n")
    client = await connect(await serve(create_app(builder.compile(checkpointer, cache=InMemoryCache()))))
    for text in "abc":
        turn = await client.run(text)
        assert [said for _, said in turn.said] == ["Same"]
    expected = ["a", "Same", "b", "Same", "c", "Same"]
    assert [text for _, text in turn.transcript] == expected
    if checkpointer:
        assert [message["content"] for message in await history(client)] == expected


class Desk(MessagesState):
    log: list


@pytest.mark.parametrize("kind", ["role", "type"])
async def test_a_result_that_is_a_dict_under_another_key_closes_its_card(kind):
    async def ask(state):
        return {"log": [await ScriptedModel([call("ask", id="c")]).ainvoke("?")]}

    def reply(state):
        return {"log": [{kind: "tool", "content": "Noon", "tool_call_id": "c"}]}

    run = await translate(chain(ask, reply, state=Desk))
    assert [message["content"] for message in run.messages] == ["Hi", "", "Noon"]


@pytest.mark.parametrize("kind", ["role", "type"])
@pytest.mark.parametrize("after", [[], [{"role": "assistant", "content": "Noted"}]])
async def test_a_dict_that_only_looks_like_a_result_is_passed_over(kind, after):
    def work(state):
        return {"log": [{kind: "tool", "content": "Searched"}, *after], "messages": [AIMessage("Done")]}

    assert (await translate(chain(work, state=Desk))).said == ["Done"]
