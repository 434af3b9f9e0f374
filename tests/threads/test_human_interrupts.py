"""Graphs that pause with LangGraph's `HumanInterrupt`."""

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import interrupt

from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import chain, speaker
from tests.threads.test_approvals import statuses
from tests.threads.test_interrupts import answer, cancel

POST = {"action": "post", "args": {"text": "Hi"}}
EDITED = {"action": "post", "args": {"text": "Hello"}}


def request(*allowed, action=POST):
    kinds = ("accept", "edit", "ignore", "respond")
    config = {f"allow_{kind}": kind in (allowed or kinds) for kind in kinds}
    return {"action_request": action, "config": config, "description": "Post this?"}


def reviewing(value):
    """A graph that has its model's call reviewed, and the list of what `interrupt` returned to it."""
    responses = []

    def review(state):
        responses.extend(interrupt(value))
        return {"messages": [ToolMessage("Reviewed", tool_call_id="c"), AIMessage("Done")]}

    return chain(speaker(ScriptedModel([call("post", POST["args"], id="c")])), review), responses


@pytest.mark.parametrize(
    ("payload", "response"),
    [
        ({"approved": True}, {"type": "accept", "args": POST}),
        ({"approved": True, "editedArgs": EDITED["args"]}, {"type": "edit", "args": EDITED}),
        ({"approved": False}, {"type": "ignore", "args": None}),
        ({"type": "respond", "message": "Shorter"}, {"type": "response", "args": "Shorter"}),
        ([{"type": "accept"}], {"type": "accept", "args": POST}),
        ([{"type": "edit", "args": EDITED}], {"type": "edit", "args": EDITED}),
        ({"type": "response", "args": "Shorter"}, {"type": "response", "args": "Shorter"}),
    ],
)
async def test_it_is_an_approval_of_its_call(site, payload, response):
    graph, responses = reviewing([request()])
    app = await site(graph)
    [asked] = (await app.run("Go")).outcome["interrupts"]
    assert (asked["reason"], asked["toolCallId"], asked["message"]) == ("tool_call", "c", "Post this?")
    assert asked["metadata"]["decisions"] == ["approve", "edit", "reject", "respond"]
    assert (await app.run(resume=[answer(asked["id"], payload)])).outcome == {"type": "success"}
    assert responses == [response]


@pytest.mark.parametrize(("allowed", "told"), [("ignore", ["ignore"]), ("accept", [])])
async def test_cancelling_ignores_it_where_that_is_allowed(site, allowed, told):
    graph, responses = reviewing(request(allowed))
    app = await site(graph)
    [asked] = (await app.run("Go")).outcome["interrupts"]
    assert (await app.run(resume=[cancel(asked["id"])])).outcome == {"type": "success"}
    assert [response["type"] for response in responses] == told


async def test_an_answer_that_the_graph_does_not_allow_can_be_corrected(site):
    graph, responses = reviewing([request("edit")])
    app = await site(graph)
    [asked] = (await app.run("Go")).outcome["interrupts"]
    other_tool = [{"type": "edit", "args": {"action": "delete", "args": {}}}]
    for wrong in ("yes", False, [{"type": "accept"}], other_tool):
        assert (await app.refused(resume=[answer(asked["id"], wrong)]))["code"] == "invalid_answer"
    await app.run(resume=[answer(asked["id"], {"approved": True, "editedArgs": POST["args"]})])
    assert responses == [{"type": "edit", "args": POST}]


async def test_each_request_of_a_list_is_asked_and_one_needs_no_call(site):
    notice = {"action": "Notify the team", "args": {}}
    graph, responses = reviewing([request(), request("ignore", action=notice)])
    app = await site(graph)
    first, second = (await app.run("Go")).outcome["interrupts"]
    assert (second["reason"], second["metadata"]["action"]["name"]) == ("confirmation", "Notify the team")
    await app.run(resume=[answer(second["id"], False), answer(first["id"], True)])
    assert [response["type"] for response in responses] == ["accept", "ignore"]


async def test_an_older_client_resumes_with_the_whole_list(site):
    graph, responses = reviewing([request(), request()])
    app = await site(graph)
    await app.run("Go")
    await app.run(
        tab=app.new_tab(messages=app.client.messages),
        forwarded_props={"command": {"resume": [{"type": "ignore"}, {"type": "accept"}]}},
    )
    assert [response["type"] for response in responses] == ["ignore", "accept"]


async def test_a_call_that_the_user_ignored_is_not_shown_as_done(site):
    calls = [call("post", {"text": text}, id=text).tool_calls[0] for text in "abc"]

    def review(state):
        asked = [request(action={"action": "post", "args": each["args"]}) for each in calls]
        kinds = [interrupt([each])[0]["type"] for each in asked]
        return {
            "messages": [ToolMessage(kind, tool_call_id=key) for kind, key in zip(kinds, "abc", strict=True)]
        }

    app = await site(chain(speaker(ScriptedModel([AIMessage("", tool_calls=calls)])), review))
    turn = await app.run("Go")
    for approved in (False, True, False):
        turn = await app.run(resume=[answer(turn.outcome["interrupts"][0]["id"], approved)])
    expected = {"a": "rejected", "b": "success", "c": "rejected"}
    assert statuses(turn.messages) == statuses((await app.thread())["messages"]) == expected
