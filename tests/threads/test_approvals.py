import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add
from tests.threads.test_interrupts import answer, cancel


@pytest.fixture(params=["batched", "per_call"])
def mailer(request):
    def mailer(recipients, review=True):
        sent = []

        @tool
        def mail(to: str) -> str:
            """Send."""
            sent.append(to)
            return f"sent to {to}"

        calls = [call("mail", {"to": to}, id=to).tool_calls[0] for to in recipients]
        model = ScriptedModel([AIMessage("", tool_calls=calls), "Done"])
        middleware = HumanInTheLoopMiddleware({"mail": review}, interrupt_mode=request.param)
        return create_agent(model, [mail, add], middleware=[middleware], name="mailer"), sent

    return mailer


def by_call(turn):
    return {interrupt["toolCallId"]: interrupt["id"] for interrupt in turn.outcome["interrupts"]}


def statuses(messages):
    return {m["toolCallId"]: m["metadata"]["status"] for m in messages if m["role"] == "tool"}


async def test_approve_edit_reject_and_cancel(site, mailer):
    graph, sent = mailer("abcd")
    app = await site(graph)
    asked = await app.run("Mail them")
    pending = by_call(asked)
    assert {interrupt["reason"] for interrupt in asked.outcome["interrupts"]} == {"tool_call"}
    assert not sent

    # CopilotKit adds a tool message of its own that holds the answer.
    app.client.messages.append({"id": "own", "role": "tool", "toolCallId": "a", "content": "approved"})
    turn = await app.run(
        resume=[
            cancel(pending["d"]),
            answer(pending["c"], {"approved": False, "reason": "Not them"}),
            answer(pending["b"], {"approved": True, "editedArgs": {"to": "z"}}),
            answer(pending["a"], {"approved": True}),
        ]
    )

    assert sorted(sent) == ["a", "z"]
    expected = {"a": "success", "b": "success", "c": "rejected", "d": "rejected"}
    assert statuses(turn.messages) == statuses((await app.thread())["messages"]) == expected
    results = {m["toolCallId"]: m for m in turn.messages if m["role"] == "tool"}
    assert (results["a"]["content"], results["a"]["metadata"]["agentId"]) == ("sent to a", "mailer")
    assert "Not them" in results["c"]["content"]
    assert turn.said == [("mailer", "Done")]


@pytest.mark.parametrize("payload", [True, {"type": "approve"}, {"decisions": [{"type": "approve"}]}])
async def test_other_ways_to_say_yes(site, mailer, payload):
    graph, sent = mailer("a")
    app = await site(graph)
    await app.run(resume=[answer(by_call(await app.run("Go"))["a"], payload)])
    assert sent == ["a"]


async def test_unclear_or_overreaching_answers_are_refused(site, mailer):
    graph, sent = mailer("a")
    app = await site(graph)
    interrupt_id = by_call(await app.run("Go"))["a"]
    other_tool = {"type": "edit", "edited_action": {"name": "add", "args": {"a": 1, "b": 1}}}
    for payload in (None, "no", {}, {"approved": "false"}, {"approved": True, "editedArgs": []}, other_tool):
        assert (await app.refused(resume=[answer(interrupt_id, payload)]))["code"] == "invalid_answer"
    assert not sent


async def test_a_cancel_where_only_approval_is_allowed(site, mailer):
    graph, sent = mailer("a", {"allowed_decisions": ["approve"]})
    app = await site(graph)
    assert (await app.run(resume=[cancel(by_call(await app.run("Go"))["a"])])).outcome == {"type": "success"}
    turn = await app.run("Never mind")
    assert (sent, statuses(turn.messages), turn.said) == ([], {"a": "cancelled"}, [("mailer", "Done")])


async def test_an_approval_inside_an_agent_called_from_a_tool(site, mailer):
    inner, sent = mailer("a")

    @tool
    async def delegate() -> str:
        """Delegate."""
        return (await inner.ainvoke({"messages": ["Go"]}))["messages"][-1].text

    app = await site(
        create_agent(ScriptedModel([call("delegate", id="outer"), "All done"]), [delegate], name="boss")
    )
    turn = await app.run(resume=[answer(by_call(await app.run("Go"))["a"], True)])
    assert (sent, statuses(turn.messages)) == (["a"], {"a": "success", "outer": "success"})
    assert turn.said == [("mailer", "Done"), ("boss", "All done")]
    assert turn.of_type("SUBAGENT_STARTED")[0]["parentToolCallId"] == "outer"
