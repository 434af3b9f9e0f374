"""Requests that are easy to misread: forms, actions, lone messages, and edits that name no turn."""

from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from agui_langgraph import ui
from agui_langgraph.testing import ScriptedModel, call
from tests.threads.tabs import Tab, worker

THREAD = {"configurable": {"thread_id": "t"}}
BUY = {"id": "buy", "value": {"count": 2}}
CATS = {"topic": "cats", "depth": 2}


class Question(TypedDict):
    topic: str
    depth: int


class Report(TypedDict):
    report: str


class Research(Question, Report):
    pass


def researcher(*, failures=0, asks=False):
    """A tab on a graph with no chat, and the topics that its first step has searched for."""
    searches, errors = [], [ConnectionError()] * failures

    def search(state):
        searches.append(state["topic"])

    def write(state):
        if errors:
            raise errors.pop()
        return {"report": f"{state['topic']}/{state['depth']}{interrupt('Sign?') if asks else ''}"}

    builder = StateGraph(Research, input_schema=Question, output_schema=Report)
    builder.add_sequence([search, write]).add_edge(START, "search")
    return Tab(worker(builder.compile(checkpointer=InMemorySaver()))), searches


def echo():
    return create_agent(ScriptedModel(lambda said: "re " + said[-1].text), checkpointer=InMemorySaver())


@pytest.mark.parametrize("text", ["cats", None])
@pytest.mark.parametrize("intent", ["retry", None])
async def test_a_form_that_is_sent_again_after_a_failure_runs_only_what_did_not_finish(text, intent):
    tab, searches = researcher(failures=1)
    await tab.send(text, forwardedProps={"input": CATS})
    await (tab.intend(intent, input=CATS) if intent else tab.repeat())
    assert (searches, tab.screen[-1]) == (["cats"], "cats/2")


async def test_a_form_that_is_changed_after_a_failure_runs_with_the_change():
    tab, _ = researcher(failures=1)
    await tab.intend("send", input=CATS)
    assert (await tab.intend("retry", input={**CATS, "depth": 3})).screen == ["cats/3"]


async def test_the_same_form_twice_runs_twice():
    tab, searches = researcher()
    await (await tab.intend("send", input=CATS)).intend("send", input=CATS)
    assert searches == ["cats", "cats"]


async def test_a_page_may_send_its_form_along_with_an_answer():
    tab, searches = researcher(asks=True)
    await tab.send(forwardedProps={"input": CATS})
    await tab.send(resume=tab.answers("!"), forwardedProps={"input": CATS})
    assert (searches, tab.screen) == (["cats"], ["cats/2!"])


async def test_regenerate_means_the_last_form_although_no_message_came_with_it():
    tab, searches = researcher()
    await tab.intend("send", "dogs", input={"depth": 1})
    await tab.intend("send", input=CATS)
    await (await tab.intend("regenerate")).intend("regenerate")
    assert searches == ["dogs", "cats", "cats", "cats"]
    assert tab.screen == await tab.history() == ["dogs", "dogs/1", "cats/2"]


async def shop(before_buying=lambda: None):
    """A tab that shows a button, and the values of the clicks that led to a purchase."""
    bought = []

    def sell(state):
        if not (action := ui.action()):
            ui.mount("button", {"label": "Buy", "action": "buy"})
            return {}
        before_buying()
        bought.append(action.value)
        return {"messages": [AIMessage("Bought")]}

    builder = StateGraph(MessagesState).add_node(sell).add_edge(START, "sell")
    return await Tab(worker(builder.compile(checkpointer=InMemorySaver()))).intend("send", "a"), bought


async def test_a_node_that_pauses_after_a_click_still_has_the_action():
    tab, bought = await shop(lambda: interrupt("Sure?"))
    await tab.intend("send", action=BUY)
    await tab.intend("send", resume=tab.answers(True))
    assert bought == [{"count": 2}]
    await tab.intend("send", "b")
    assert (bought, tab.interrupts) == ([{"count": 2}], [])


async def test_a_click_that_failed_can_be_retried_after_a_reload():
    errors = [ConnectionError()]

    def fail_once():
        if errors:
            raise errors.pop()

    tab, bought = await shop(fail_once)
    await (await (await tab.intend("send", action=BUY)).load()).intend("retry")
    assert bought == [{"count": 2}]


async def test_a_click_whose_reply_was_lost_is_not_run_again_by_a_retry():
    tab, bought = await shop()
    await tab.copy().intend("send", action=BUY)
    await tab.intend("retry", action=BUY)
    assert (len(bought), tab.screen) == (1, ["a", "Bought"])
    await tab.intend("retry", action=BUY)  # a second click, whose first attempt never arrived
    assert len(bought) == 2


async def test_a_reply_that_is_rewritten_outside_the_adapter_changes_in_history():
    agent = echo()
    tab = await Tab(worker(agent)).send("a")
    await agent.aupdate_state(THREAD, {"messages": [AIMessage("Withheld", id=tab.messages[1]["id"])]})
    assert await tab.history() == ["a", "Withheld"]
    assert (await tab.send("b")).screen == ["a", "Withheld", "b", "re b"]


async def test_a_greeting_can_be_regenerated():
    agent = create_agent(ScriptedModel(["Hi", "Hello"]), system_prompt="Greet.", checkpointer=InMemorySaver())
    tab = await (await Tab(worker(agent)).intend("send")).intend("regenerate")
    assert (tab.screen, await tab.branches()) == (["Hello"], [["Hello"], ["Hi"]])


@pytest.mark.parametrize(
    ("intent", "text", "props"), [("regenerate", None, {"messageId": "unknown"}), ("edit", "b", {})]
)
async def test_an_edit_or_regenerate_of_no_turn_is_refused(intent, text, props):
    tab = await (await Tab(worker(echo())).intend("send", "a")).intend(intent, text, **props)
    assert (tab.reply.status_code, tab.end["field"]) == (422, "forwardedProps.messageId")
    assert await tab.branches() == [["a", "re a"]]


@pytest.mark.parametrize("origin", ["outside", "intent", "regenerated"])
async def test_a_lone_message_is_the_next_turn_unless_its_client_sent_transcripts(origin):
    agent = echo()
    tab = Tab(worker(agent))
    await tab.send("a")
    tab.messages = []
    if origin == "outside":
        await agent.ainvoke({"messages": [HumanMessage("b")]}, THREAD)
    elif origin == "intent":
        await tab.intend("send", "b")
    else:
        tab.messages = (await tab.send("b")).cut_to("b").messages[-1:]
        await tab.send()
    (await tab.load()).messages = []
    await tab.send("c")
    assert await tab.history() == ["a", "re a", "b", "re b", "c", "re c"]


@pytest.mark.parametrize(
    ("intent", "text", "expected"), [("regenerate", None, ["a", "re a"]), ("edit", "x", ["x", "re x"])]
)
async def test_without_a_checkpointer_an_intent_cuts_the_transcript(intent, text, expected):
    model = ScriptedModel(lambda said: "re " + said[-1].text)
    tab = await (await Tab(worker(create_agent(model))).send("a")).send("b")
    await tab.send(text, forwardedProps={"intent": intent, "messageId": tab.messages[0]["id"]})
    assert (tab.screen, [message.text for message in model.seen[-1]]) == (expected, expected[:1])


async def test_a_subgraph_with_memory_is_not_resumed_from_another_branch():
    def ask(state):
        text = state["messages"][-1].text
        return {"messages": [AIMessage(f"{text}: {interrupt(text)}")]}

    inner = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile(checkpointer=True)
    outer = StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner")
    tab = await Tab(worker(outer.compile(checkpointer=InMemorySaver()))).intend("send", "a")
    older, answers = tab.copy(), tab.answers("yes")
    await tab.intend("edit", "b", messageId=tab.messages[0]["id"])
    await older.intend("send", resume=answers)
    assert (older.reply.status_code, older.end["code"]) == (409, "state_conflict")
    await older.intend("regenerate")
    assert (await older.intend("send", resume=older.answers("yes"))).screen == ["a", "a: yes"]


async def test_a_hidden_node_stays_hidden_in_a_run_that_went_round_the_adapter():
    def plan(state):
        return {"messages": [call("secret_tool", text="secret plan")]}

    def answer(state):
        return {"messages": [AIMessage(f"Answer {interrupt('Go?')}")]}

    builder = StateGraph(MessagesState).add_sequence([plan, answer]).add_edge(START, "plan")
    graph = builder.compile(checkpointer=InMemorySaver())
    await graph.ainvoke({"messages": [HumanMessage("a")]}, THREAD)
    tab = await Tab(worker(graph, hide=["plan"])).send()
    assert "secret" not in tab.reply.text
    await tab.answer("it")
    assert "secret" not in tab.reply.text + str(await tab.read())
    assert tab.screen == ["a", "Answer it"]
