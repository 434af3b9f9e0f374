"""Tabs, branches, history, and threads whose checkpoints are gone."""

import operator
from datetime import datetime
from typing import Annotated
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, before_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.shallow import AsyncShallowPostgresSaver
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from agui_langgraph import ui
from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import chain, parallel, speaker
from tests.threads.faults import prune
from tests.threads.moves import PAINT, quick
from tests.threads.tabs import Tab, said, user, worker


class Counted(MessagesState):
    asked: Annotated[list[str], operator.add]
    tone: str


def echoing(saver=None, **options):
    model = ScriptedModel(lambda messages: f"re {messages[-1].text}")

    async def answer(state):
        return {"messages": [await model.ainvoke(state["messages"])], "asked": [state["messages"][-1].text]}

    graph = chain(answer, state=Counted, checkpointer=saver or InMemorySaver()).with_config(**options)
    return graph, lambda: [message.text for message in model.seen[-1]]


def pairs(*texts):
    return [text for asked in texts for text in (asked, f"re {asked}")]


async def tab_after(graph, *texts, **options):
    tab = Tab(worker(graph, **{"readonly_state": ["asked"], **options}), uuid4().hex)
    for text in texts:
        await tab.send(text)
    return tab


def config(tab):
    return {"configurable": {"thread_id": tab.thread}}


async def test_a_tab_that_is_behind_adds_its_turn_at_the_end():
    graph, heard = echoing()
    first = await tab_after(graph, "1")
    second = first.copy()
    await (await first.send("2")).send("3")
    await graph.ainvoke({"messages": ["outside"]}, config(first))
    assert (await second.send("4")).screen == pairs("1", "2", "3", "outside", "4")
    assert (await first.send("5")).screen == [*heard(), "re 5"] == pairs("1", "2", "3", "outside", "4", "5")


@pytest.mark.parametrize("with_messages", [False, True])
async def test_a_tab_that_read_one_outside_change_does_not_undo_the_next(with_messages):
    graph, _ = echoing()
    tab = await tab_after(graph, "1", shared_state=["tone"])

    async def change(tone):
        messages = [HumanMessage(tone)] if with_messages else [AIMessage(tone)]
        await graph.aupdate_state(config(tab), {"tone": tone, "messages": messages})

    await change("first")
    other = (await tab.load()).copy()
    await change("second")
    assert "second" in (await other.intend("retry")).screen
    assert (await tab.send("2")).state["tone"] == "second"


async def test_going_back_to_a_branch_brings_its_state_and_its_history():
    graph, heard = echoing()
    tab = await tab_after(graph, "1", "old")
    old_branch = list(tab.messages)
    tab.messages = tab.messages[:2]
    await tab.send("new")
    tab.messages = old_branch
    await tab.send("3")
    assert (heard(), tab.state["asked"]) == ([*pairs("1", "old"), "3"], ["1", "old", "3"])
    assert not tab.news("MESSAGES_SNAPSHOT")
    assert await tab.branches() == [pairs("1", "old", "3"), pairs("1", "new")]


async def test_the_first_message_is_edited_under_a_new_id():
    graph, heard = echoing()
    tab = await tab_after(graph, "1", "2")
    for text in ("edited", "again"):
        tab.messages = []
        assert ((await tab.send(text)).screen, heard()) == (pairs(text), [text])
    assert len(await tab.branches()) == 3


async def as_assistant_ui(tab, text):
    tab.messages = [{**user(text), "id": uuid4().hex[:7]}]
    return await tab.send(runId=uuid4().hex[:7])


async def test_assistant_ui_edits_the_only_message():
    tab = await as_assistant_ui(await tab_after(echoing()[0]), "1")
    assert await (await as_assistant_ui(tab, "edited")).branches() == [pairs("edited"), pairs("1")]


async def test_assistant_ui_regenerates_from_the_middle_of_a_turn():
    model = ScriptedModel([call("quick"), "first", call("quick"), "second"])
    tab = await as_assistant_ui(Tab(worker(create_agent(model, [quick], checkpointer=InMemorySaver()))), "1")
    tab.messages.pop()
    await tab.send(runId=uuid4().hex[:7])
    assert await tab.branches() == [["1", "second"], ["1", "first"]] == [tab.screen, ["1", "first"]]
    assert [message["role"] for message in tab.messages] == ["user", "assistant", "tool", "assistant"]


async def test_assistant_ui_moves_on_from_an_interrupt_that_a_reload_made_it_forget():
    def ask(state):
        return {"messages": [AIMessage(interrupt("?") if state["messages"][-1].text == "ask" else "ok")]}

    tab = await tab_after(chain(ask, state=Counted, checkpointer=InMemorySaver()), "ask")
    assert (await Tab(tab.http, tab.thread).send("other")).end["code"] == "interrupt_pending"
    assert (await as_assistant_ui(Tab(tab.http, tab.thread), "next")).screen == ["ask", "next", "ok"]


async def test_an_approval_on_an_older_branch_runs_only_what_was_unfinished():
    ran = []

    def work(state):
        ran.append(state["messages"][-1].text)
        return {"asked": ["work"]}

    def ask(state):
        return {"messages": [AIMessage(interrupt("?") if state["messages"][-1].text == "ask" else "ok")]}

    graph = parallel(Counted, work=work, ask=ask).copy({"checkpointer": InMemorySaver()})
    tab = await tab_after(graph, "ask")
    waiting, answers = tab.copy(), tab.answers("yes")
    await tab.intend("edit", "other", messageId=tab.messages[0]["id"])
    await waiting.send(resume=answers)
    assert (waiting.screen, waiting.state["asked"], ran) == (["ask", "yes"], ["work"], ["ask", "other"])


async def test_a_client_with_an_intent_gets_only_what_changed():
    graph, heard = echoing()
    tab = await tab_after(graph, shared_state=["tone"])
    await tab.intend("send", "1", state={"tone": "dry"})
    behind = tab.copy()
    await tab.intend("send", "2")
    assert not [event for event in tab.events if "SNAPSHOT" in event["type"]]
    assert (tab.screen, tab.state["tone"]) == (pairs("1", "2"), "dry")
    assert (await behind.intend("send", "3")).screen == pairs("1", "2", "3")
    assert behind.state["asked"] == ["1", "2", "3"]
    await behind.intend("regenerate", messageId=behind.messages[2]["id"])
    assert (heard(), behind.state["asked"]) == (["1", "re 1", "2"], ["1", "2"])


async def test_send_with_no_message_makes_the_agent_speak_first_and_go_on():
    model = ScriptedModel(["Hello", "Still there?"])
    tab = Tab(worker(create_agent(model, system_prompt="Greet", checkpointer=InMemorySaver())))
    assert (await (await tab.intend("send")).send()).screen == ["Hello"]
    assert (await tab.intend("send")).screen == await tab.history() == ["Hello", "Still there?"]


async def test_state_is_written_while_an_interrupt_goes_on_waiting():
    def ask(state):
        return {"messages": [AIMessage(f"{interrupt('?')} {state['tone']}")]}

    tab = await tab_after(chain(ask, state=Counted, checkpointer=InMemorySaver()), "1", shared_state=["tone"])
    answers = tab.answers("yes")
    assert (await tab.intend("send", state={"tone": "dry"})).answers("yes") == answers
    assert (await tab.intend("send", resume=answers)).screen == ["1", "yes dry"]
    [note] = [m["content"] for m in (await tab.read())["messages"] if m["role"] == "activity"]
    assert (note["interrupt"]["message"], note["payload"]) == ("?", "yes")


async def test_forks_say_which_of_how_many_and_pages_go_back_from_the_end():
    graph, _ = echoing()
    tab = await tab_after(graph, "1", "2", "3")
    for text in ("2b", "2c"):
        tab.messages = tab.messages[:2]
        await tab.send(text)
    [fork] = (await tab.read())["forks"]
    assert (fork["messageId"], fork["index"]) == (tab.messages[2]["id"], 2)
    assert [(await tab.history(branch=branch))[2] for branch in fork["branches"]] == ["2", "2b", "2c"]
    last = await tab.read(branch=fork["branches"][0], limit=2)
    first = await tab.read(cursor=last["next"], limit=2)
    assert (said(first["messages"]), said(last["messages"])) == (pairs("1"), pairs("2", "3"))
    assert ("next" not in first, last["forks"][0]["index"], last["state"]["asked"]) == (
        True,
        0,
        ["1", "2", "3"],
    )
    for query, status in (({"branch": "no"}, 404), ({"cursor": "no"}, 422)):
        assert (await tab.http.get(f"/threads/{tab.thread}", params=query)).status_code == status


async def test_messages_name_their_run_their_trace_and_their_time():
    class Tracer(BaseCallbackHandler):
        def on_chain_start(self, *arguments, run_id, parent_run_id, metadata, **fields):
            roots.update({} if parent_run_id else {str(run_id): metadata["agui_run_id"]})

    def answer(state, config):
        return {"messages": [AIMessage(config["configurable"]["agui_run_id"])]}

    roots = {}
    tab = Tab(worker(chain(answer, checkpointer=InMemorySaver()).with_config(callbacks=[Tracer()])))
    for run_id in ("a", "b", "b"):
        await tab.send("hi", runId=run_id)
    stamps = [message["metadata"] for message in (await tab.read())["messages"]]
    assert (
        [stamp["runId"] for stamp in stamps] == [roots[stamp["traceId"]] for stamp in stamps] == [*"aabbbb"]
    )
    assert (tab.screen[1::2], len(roots)) == ([*"abb"], 3)
    times = [datetime.fromisoformat(stamp["createdAt"]) for stamp in stamps]
    assert times == sorted(times)


async def test_a_failed_turn_says_so_after_a_reload_until_it_is_retried():
    model = ScriptedModel([TimeoutError("SECRET"), "ok"])
    tab = await Tab(worker(create_agent(model, checkpointer=InMemorySaver()))).send("1")
    thread = await tab.read()
    outcome = {"type": "error", "code": "graph_error", "message": tab.end["message"], "retryable": True}
    assert thread["outcome"] == thread["messages"][0]["metadata"]["outcome"] == outcome
    await (await tab.load()).intend("retry")
    assert "outcome" not in (await tab.read())["messages"][0]["metadata"]
    assert await tab.branches() == [["1", "ok"]]


async def test_a_page_is_restored_by_replaying_its_runs_from_nothing():
    """As CopilotKit's runtime does."""
    graph, _ = echoing()
    tab, page = await tab_after(graph, shared_state=["tone"]), Transcript()
    tab.state = {"tone": "dry", "panel": "open"}
    for text in "12":
        for event in (await tab.send(text)).events:
            page.apply(event)
    assert (said(page.messages()), page.state) == (pairs("1", "2"), tab.state)
    assert (page.state["panel"], page.state["tone"]) == ("open", "dry")


@pytest.mark.parametrize("text", ["1", "2"])
async def test_regenerating_after_a_prune_keeps_the_earlier_turns_and_the_state(any_saver, text, caplog):
    graph, heard = echoing(any_saver)
    tab = await tab_after(graph, "1", "2", "3")
    await prune(any_saver, tab.thread)
    tab.http = worker(graph, readonly_state=["asked"])
    await tab.cut_to(text).send()
    assert [*heard(), f"re {text}"] == tab.screen == pairs("1", "2")[: 2 * int(text)]
    # Before the first turn there was no state, so that much can still be rewound.
    assert tab.state["asked"] == (["1"] if text == "1" else ["1", "2", "3", "2"])
    assert ("stays as it is" in caplog.text) == (text == "2")
    await (await tab.load(branch=(await tab.read())["branches"][1]["id"])).send("4")
    assert heard() == [*pairs("1", "2", "3"), "4"]


async def test_an_edit_on_a_shallow_saver(database):
    async with AsyncShallowPostgresSaver.from_conn_string(
        f"{database}?options=-csearch_path%3Dshallow"
    ) as saver:
        await saver.conn.execute("CREATE SCHEMA shallow")
        await saver.setup()
        graph, heard = echoing(saver)
        tab = await tab_after(graph, "a", "b", "c")
        tab.cut_to("b").messages[-1]["content"] = "x"
        await tab.send()
        assert heard() == ["a", "re a", "x"]
        assert await Tab(worker(graph), tab.thread).branches() == [pairs("a", "x"), pairs("a", "b", "c")]


async def test_regenerating_when_only_the_end_of_each_run_is_stored():
    graph, heard = echoing(configurable={"__pregel_durability": "exit"})
    tab = await tab_after(graph, "1", shared_state=["tone"])
    tab.state["tone"] = "dry"
    await (await tab.send("2")).cut_to("2").send()
    assert (heard(), tab.state["asked"], tab.state["tone"]) == (["1", "re 1", "2"], ["1", "2"], "dry")


async def test_regenerating_in_an_imported_thread_keeps_its_state():
    graph, heard = echoing()
    tab = await tab_after(graph)
    past = [HumanMessage("1"), AIMessage("re 1"), HumanMessage("2"), AIMessage("old")]
    await graph.aupdate_state(config(tab), {"messages": past, "asked": ["imported"]}, as_node="answer")
    for _ in range(2):
        await (await tab.load()).cut_to("2").send()
        assert (heard(), tab.state["asked"]) == (["1", "re 1", "2"], ["imported", "2"])


async def test_an_outside_runs_prompts_are_not_the_users_and_its_input_is_replayed():
    retrieve = before_agent(lambda state, runtime: {"messages": [HumanMessage("SECRET")]}, name="retrieve")
    agent = create_agent(ScriptedModel(lambda _: "ok"), middleware=[retrieve], state_schema=Counted)
    graph = parallel(Counted, agent=agent).copy({"checkpointer": InMemorySaver()})
    tab = await tab_after(graph, readonly_state=["tone"])
    for text in "12":
        await graph.ainvoke({"messages": [text], "tone": text}, config(tab))
    assert (await tab.load()).screen == ["1", "ok", "2", "ok"]
    assert (await tab.cut_to("1").send()).state["tone"] == "1"


async def test_prompts_stay_hidden_however_long_the_imported_thread():
    def retrieve(state):
        return {"messages": [HumanMessage("SECRET"), AIMessage("Found")]}

    tab = Tab(worker(graph := chain(retrieve, checkpointer=InMemorySaver())))
    for number in range(60):
        await graph.ainvoke({"messages": [str(number)]}, config(tab))
    assert await tab.history() == [text for number in range(60) for text in (str(number), "Found")]


@pytest.mark.parametrize("began_outside", [False, True])
@pytest.mark.parametrize("how", ["new message", "replay", "edit"])
async def test_time_travel_outside_the_adapter_makes_a_branch(how, began_outside):
    graph, heard = echoing()
    tab = await tab_after(graph, *([] if began_outside else ["1", "2"]))
    for text in ["1", "2"] if began_outside else []:
        await graph.ainvoke({"messages": [text]}, config(tab))
    await (await tab.load()).send("3")
    by_length = {len(s.values["messages"]): s async for s in graph.aget_state_history(config(tab)) if s.next}
    if how == "new message":
        await graph.ainvoke({"messages": ["x"]}, by_length[2].parent_config)
    elif how == "replay":
        await graph.ainvoke(None, by_length[3].config)
    else:
        edited = HumanMessage("x", id=by_length[3].values["messages"][-1].id)
        await graph.ainvoke(None, await graph.aupdate_state(by_length[3].config, {"messages": [edited]}))
    branch = pairs("1", "2" if how == "replay" else "x")
    assert await tab.branches() == [branch, pairs("1", "2", "3")]
    await (await tab.load()).send("4")
    assert heard() == [*branch, "4"]
    assert await tab.branches() == [[*branch, *pairs("4")], pairs("1", "2", "3")]


async def test_a_new_message_under_a_replys_id_is_refused():
    tab = await tab_after(echoing()[0], "1")
    await tab.intend("send", messages=[{**user("2"), "id": tab.messages[-1]["id"]}])
    assert (tab.reply.status_code, tab.end["code"]) == (422, "invalid_id")


@pytest.mark.parametrize("ending", [ValueError, interrupt])
async def test_a_message_with_no_id_that_is_sent_again_repeats_no_finished_work(ending):
    paid = []

    def finish(state):
        raise ending("Sure?")

    graph = chain(lambda state: paid.append(state["messages"][-1].text), finish, checkpointer=InMemorySaver())
    tab = Tab(worker(graph))
    for text in ("pay", "pay", "other"):
        body = {"threadId": tab.thread, "messages": [{"role": "user", "content": text}]}
        (await tab.http.post("/simple", json=body)).raise_for_status()
    assert paid == await tab.history() == ["pay", "other"]


async def test_a_thread_that_another_adapter_left_waiting_on_a_front_end_tool():
    model = ScriptedModel(["It is blue"])
    graph = create_agent(model, middleware=[FrontendMiddleware()], checkpointer=InMemorySaver())
    tab = Tab(worker(graph))
    past = [HumanMessage("paint", id="u"), call("paint", id="c")]
    await graph.aupdate_state(config(tab), {"messages": past}, as_node="FrontendMiddleware.before_model")
    await graph.aupdate_state(config(tab), None, as_node="__end__")
    (await tab.load()).messages.append({"id": "r", "role": "tool", "toolCallId": "c", "content": "blue"})
    assert (await tab.send(tools=PAINT)).screen == ["paint", "It is blue"]
    assert model.seen[0][-1].text == "blue"


async def test_trimmed_turns_stay_and_a_reply_that_the_graph_withdraws_does_not():
    def answer(state):
        *old, last = state["messages"]
        return {
            "messages": [
                *(RemoveMessage(id=m.id) for m in old),
                AIMessage("draft"),
                AIMessage(f"re {last.text}"),
            ]
        }

    def tidy(state):
        return {"messages": [RemoveMessage(id=state["messages"][-2].id)]}

    tab = await tab_after(chain(answer, tidy, state=Counted, checkpointer=InMemorySaver()), "1", "2", "3")
    assert tab.screen == await tab.history() == pairs("1", "2", "3")


async def test_a_component_that_a_later_turn_changed_is_as_it_was_on_another_branch():
    def draw(state):
        ui.mount("card", {"title": state["messages"][-1].text}, id="card")

    tab = await tab_after(chain(draw, state=Counted, checkpointer=InMemorySaver()), "1", "2")
    assert said((await tab.read())["messages"], ["activity"]) == [{"title": "2"}]
    await tab.intend("edit", "3", messageId=tab.messages[-1]["id"])
    newest, older = (await tab.read())["branches"]
    for branch, title in ((newest, "3"), (older, "2")):
        assert said((await tab.read(branch=branch["id"]))["messages"], ["activity"]) == [{"title": title}]


async def test_an_action_is_credited_to_the_component_that_was_used():
    used = []

    def shop(state):
        if action := ui.action():
            used.append(action.component_id)
        for name in () if action else "abc":
            ui.mount("button", {"label": name, "action": "buy"}, id=name)

    tab = await tab_after(chain(shop, state=Counted, checkpointer=InMemorySaver()), "1")
    for fields in ({"componentId": "a"}, {}):
        await tab.send(forwardedProps={"action": {"id": "buy", **fields}})
    assert used == ["a", "c"]
    for bad, code in (("z", "unknown_action"), (7, "invalid_request")):
        assert (await tab.send(forwardedProps={"action": {"id": "buy", "componentId": bad}})).end[
            "code"
        ] == code


async def test_many_approvals_take_room_in_proportion():
    def write(text: str) -> str:
        """Write."""

    calls = [{"name": "write", "args": {"text": "x" * 4000}, "id": f"c{n}"} for n in range(40)]
    model = ScriptedModel([AIMessage("", tool_calls=calls)], disable_streaming=True)
    review = HumanInTheLoopMiddleware({"write": True})
    tab = await Tab(
        worker(create_agent(model, [write], middleware=[review], checkpointer=InMemorySaver()))
    ).send("1")
    assert [interrupt["toolCallId"] for interrupt in tab.interrupts] == [each["id"] for each in calls]
    assert len(str(tab.end)) < 6 * 40 * 4000


async def test_a_result_that_nothing_waits_for_is_refused():
    graph, _ = echoing()
    tab = await tab_after(graph, "1")
    tab.messages.append({"id": "r", "role": "tool", "toolCallId": "c", "content": "late"})
    assert (await tab.send()).end["code"] == "unknown_call"


async def test_without_a_checkpointer_the_model_gets_only_what_the_root_graph_stored():
    grader, model = ScriptedModel(lambda _: "a note", tags=["grader"]), ScriptedModel(lambda _: "ok")

    async def grade(state):
        await grader.ainvoke("grade")

    tab = Tab(worker(chain(grade, speaker(model)), client_system_messages=True))
    tab.messages = [{**user("Be brief"), "role": "system"}]
    await (await tab.send("1")).send("2")
    assert tab.screen == ["1", "a note", "ok", "2", "a note", "ok"]
    assert [message.text for message in model.seen[-1]] == ["Be brief", "1", "ok", "2"]
