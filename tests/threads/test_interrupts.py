import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import MessagesState
from langgraph.types import interrupt
from pydantic import BaseModel, field_validator

from agui_langgraph import create_app
from tests.graphs import chain, parallel
from tests.support import post, run_input


def asker(question, answers, **options):
    def ask(state):
        answers.append(interrupt(question, **options))
        return {"messages": [AIMessage(f"Thanks for {question}")]}

    return ask


def ids(turn):
    return {interrupt.get("message"): interrupt["id"] for interrupt in turn.outcome["interrupts"]}


def answer(interrupt_id, payload=None):
    return {
        "interruptId": interrupt_id,
        "status": "resolved",
        **({} if payload is None else {"payload": payload}),
    }


def cancel(interrupt_id):
    return {"interruptId": interrupt_id, "status": "cancelled"}


async def test_parallel_and_nested_interrupts_are_answered_by_id(site):
    got = {"name": [], "age": []}
    app = await site(parallel(one=asker("name", got["name"]), two=parallel(inner=asker("age", got["age"]))))
    asked = await app.run("a")
    pending = ids(asked)
    assert asked.of_type("SUBAGENT_FINISHED")[0]["outcome"] == {"type": "suspended"}
    assert ids(await app.run(tab=app.new_tab())) == pending
    assert (await app.thread())["interrupts"] == asked.outcome["interrupts"]

    assert (await app.refused(resume=[answer(pending["name"], "x")]))["code"] == "interrupt_pending"
    assert (await app.refused(resume=[answer("f" * 32, "x")]))["code"] == "unknown_interrupt"
    assert (await app.refused("Another message"))["code"] == "interrupt_pending"
    answers = [answer(pending["age"], {"years": 7}), answer(pending["name"], "Ada")]
    assert (await app.refused("And this", resume=answers))["code"] == "resume_with_message"

    turn = await app.run(resume=answers)
    assert got == {"name": ["Ada"], "age": [{"years": 7}]}
    assert sorted(text for _, text in turn.transcript) == ["Thanks for age", "Thanks for name", "a"]
    assert turn.outcome == {"type": "success"}


async def test_a_repeated_answer_runs_nothing_twice(site):
    got = []
    app = await site(chain(asker("ok?", got)))
    resume = [answer(ids(await app.run("a"))["ok?"], True)]
    lost_the_reply = app.new_tab(messages=app.client.messages)
    first = await app.run(resume=resume)
    again = await app.run(tab=lost_the_reply, resume=resume)
    assert got == [True]
    assert again.transcript == first.transcript


async def test_a_failure_after_the_answer_does_not_leave_the_thread_stuck(site):
    charged = []

    def charge(state):
        if state["messages"][-1].text == "a":
            charged.append(interrupt("ok?"))
            raise ValueError
        return {"messages": [AIMessage("Fine")]}

    app = await site(chain(charge))
    resume = [answer(ids(await app.run("a"))["ok?"], True)]
    assert (await app.run(resume=resume)).events[-1]["type"] == "RUN_ERROR"
    assert (await app.run("b", resume=resume)).said == [("LangGraph", "Fine")]
    assert charged == [True]


class Draft(MessagesState):
    draft: str


async def test_a_node_that_asks_several_times_while_the_user_edits_state(site):
    def wizard(state):
        answers = [interrupt(question) for question in ("1", "2", "3")]
        return {"messages": [AIMessage(f"{answers} {state['draft']}")]}

    app = await site(chain(wizard, state=Draft), shared_state=["draft"])
    turn = await app.run("a")
    for question, payload in (("1", "x"), ("2", None), ("3", False)):
        app.client.state["draft"] = f"draft {question}"
        turn = await app.run(resume=[answer(ids(turn)[question], payload)])
    assert turn.said == [("LangGraph", "['x', None, False] draft 3")]
    assert (await app.values())["draft"] == "draft 3"


class Order(BaseModel):
    count: int = 1

    @field_validator("count")
    @classmethod
    def is_even(cls, count):
        assert count % 2 == 0
        return count


async def test_an_answer_against_the_schema_leaves_the_thread_answerable(site):
    got = []
    app = await site(chain(asker("n?", got, response_schema=Order)))
    asked = await app.run("a")
    assert asked.outcome["interrupts"][0]["responseSchema"]["properties"]["count"]["type"] == "integer"
    refusal = await app.refused(resume=[answer(ids(asked)["n?"], {"count": "many"})])
    assert (refusal["code"], "$.count" in refusal["message"]) == ("invalid_answer", True)
    only_pydantic_can_tell = await app.run(resume=[answer(ids(asked)["n?"], {"count": 3})])
    assert only_pydantic_can_tell.events[-1]["code"] == "invalid_answer"
    await app.run(resume=[answer(ids(asked)["n?"], {"count": 4})])
    assert got == [Order(count=4)]


async def test_a_values_own_fields_describe_the_interrupt(site):
    value = {"reason": "confirmation", "message": "Sure?", "response_schema": {"type": "boolean"}}
    app = await site(chain(asker(value, [])))
    [asked] = (await app.run("a")).outcome["interrupts"]
    assert (asked["reason"], asked["message"], asked["metadata"]) == (
        "confirmation",
        "Sure?",
        {"langgraph": {"raw": value}},
    )
    assert (await app.refused(resume=[answer(asked["id"], "yes")]))["code"] == "invalid_answer"


async def test_a_cancelled_interrupt_is_false_even_when_its_node_runs_again(site):
    seen = []

    def guarded(state):
        approved = interrupt("ok?")
        seen.append((bool(approved), approved.get("approved"), approved.get("__agui_cancelled__")))
        interrupt("and?")

    app = await site(chain(guarded))
    turn = await app.run(resume=[cancel(ids(await app.run("a"))["ok?"])])
    await app.run(resume=[answer(ids(turn)["and?"], 1)])
    assert seen[0] == (False, None, True)
    assert seen[1][:2] == (False, None)


async def test_a_cancelled_interrupt_never_takes_its_schemas_defaults(site):
    typed, plain = [], []
    app = await site(parallel(one=asker("n?", typed, response_schema=Order), two=asker("name", plain)))
    pending = ids(await app.run("a"))
    turn = await app.run(resume=[cancel(pending["n?"]), answer(pending["name"], "Ada")])
    assert (typed, plain, turn.outcome) == ([], ["Ada"], {"type": "success"})
    assert ids(await app.run("b")).keys() == {"n?", "name"}


async def test_cancelling_with_a_new_message_moves_on(site):
    got = []
    app = await site(chain(asker("ok?", got)))
    old = ids(await app.run("a"))["ok?"]
    turn = await app.run("b", resume=[cancel(old)])
    assert ids(turn)["ok?"] != old
    assert (got, turn.transcript) == ([], [("user", "a"), ("user", "b")])


@pytest.mark.parametrize("where", ["before", "after", "subgraph"])
async def test_static_breakpoints(site, where):
    ran = []

    def plan(state):
        ran.append("plan")

    def act(state):
        ran.append("act")

    graph = chain(
        plan, act, **({"interrupt_after": ["plan"]} if where == "after" else {"interrupt_before": ["act"]})
    )
    app = await site(parallel(inner=graph) if where == "subgraph" else graph)
    [paused] = (await app.run("a")).outcome["interrupts"]
    assert paused["reason"] == "breakpoint"
    assert (await app.run(resume=[cancel(paused["id"])])).outcome == {"type": "success"}
    [paused] = (await app.run("b")).outcome["interrupts"]
    assert ran == ["plan", "plan"]
    for _ in range(2):
        assert (await app.run(resume=[answer(paused["id"])])).outcome == {"type": "success"}
    assert ran == ["plan", "plan", "act"]


async def test_without_a_checkpointer_the_error_says_what_to_add(serve):
    events = await post(await serve(create_app(chain(asker("ok?", [])))), run_input())
    assert events[-1]["code"] == "checkpointer_required"
    assert "InMemorySaver" in events[-1]["message"]


async def test_an_expired_interrupt_can_only_be_cancelled(site):
    got = []
    app = await site(chain(asker({"message": "ok?", "expires_at": "2020-01-01T00:00:00Z"}, got)))
    interrupt_id = ids(await app.run("a"))["ok?"]
    assert (await app.refused(resume=[answer(interrupt_id, True)]))["code"] == "interrupt_expired"
    await app.run(resume=[cancel(interrupt_id)])
    assert got == [{}]


@pytest.mark.parametrize("nest", [False, True])
@pytest.mark.parametrize("stored", [HumanMessage, lambda text: ("user", text)])
async def test_answers_that_a_node_stores_only_after_its_last_question_are_all_shown(site, stored, nest):
    def greet(state):
        return {"messages": [stored(interrupt("Name?"))]}

    def book(state):
        return {"messages": [stored(interrupt("City?")), stored(interrupt("Day?")), AIMessage("Booked")]}

    graph = chain(greet, book)
    app = await site(parallel(inner=graph) if nest else graph)
    turn = await app.run("Go")
    for text in ("Ann", "Cork", "Monday"):
        turn = await app.run(resume=[answer(turn.outcome["interrupts"][0]["id"], text)])
    expected = ["Go", "Ann", "Cork", "Monday", "Booked"]
    assert [text for _, text in turn.transcript] == expected
    assert [message["content"] for message in (await app.thread())["messages"]] == expected


async def test_an_answer_that_is_stored_only_on_a_retry_is_shown(site):
    failures = [RuntimeError("down")]

    def book(state):
        city = interrupt("City?")
        if failures:
            raise failures.pop()
        return {"messages": [HumanMessage(city), AIMessage("Booked")]}

    app = await site(chain(book))
    await app.run(resume=[answer((await app.run("Go")).outcome["interrupts"][0]["id"], "Cork")])
    tab = app.new_tab(messages=app.client.messages)
    [again] = (await app.run(tab=tab)).outcome["interrupts"]
    turn = await app.run(tab=tab, resume=[answer(again["id"], True)])
    assert [text for _, text in turn.transcript] == ["Go", "Cork", "Booked"]
