"""A button's or a form's answer, on its way back to the graph."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import ui
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chain, speaker
from tests.ui.support import assert_history_matches, summary

CLICK = {"action": {"id": "deploy", "value": {"env": "staging", "replicas": 2}}}


def offer(state):
    if not ui.action():
        ui.mount("button", {"label": "Deploy", "action": "deploy"}, id="b")


async def test_the_answer_reaches_nodes_and_the_model_for_one_run(client_of):
    model, heard = ScriptedModel(["Ready", "Deploying", "Welcome"]), []

    def listen(state):
        heard.append(ui.action())

    client = await client_of(offer, listen, speaker(model))
    await client.run("Hi")
    turn = await client.run(None, forwarded_props=CLICK)
    await client.run("Thanks")
    assert heard == [None, ui.Action("deploy", CLICK["action"]["value"], "b"), None]
    assert '{"action":"deploy","value":{"env":"staging","replicas":2}}' in model.seen[1][-1].text
    assert [role for role, _ in turn.transcript] == ["user", "activity", "assistant", "assistant"]
    await assert_history_matches(client)


async def test_a_reply_that_is_only_a_component_can_be_answered(client_of):
    def thank(state):
        if ui.action():
            ui.mount("text", {"text": "Thanks"})

    client = await client_of(offer, thank)
    await client.run("Hi")
    for clicks in (1, 2):
        turn = await client.run(None, forwarded_props=CLICK)
        assert [name for name, _, _ in summary(turn.messages)] == ["button", *["text"] * clicks]
    await assert_history_matches(client)


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda button: button.patch("/action", "other"),
        lambda button: button.unmount(),
        lambda button: button.fail("No"),
        lambda button: ui.rollback(button, soft=True),
    ],
    ids=["changed", "unmounted", "failed", "superseded"],
)
async def test_an_action_that_is_not_on_offer_is_refused(client_of, withdraw):
    model = ScriptedModel(["Ready"])

    def work(state):
        withdraw(ui.mount("button", {"action": "deploy"}))

    client = await client_of(work, speaker(model))
    await client.run("Hi")
    error = (await client.run(None, forwarded_props=CLICK, check=False)).error
    assert error["status"] == 422
    assert "unknown_action" in str(error["body"])
    assert len(model.seen) == 1


async def test_another_threads_action_is_refused(client_of, connect):
    client = await client_of(offer, speaker(ScriptedModel(["Ready"])))
    await client.run("Hi")
    stranger = await connect(client.url, messages=client.messages)
    assert (await stranger.run(None, forwarded_props=CLICK, check=False)).error["status"] == 422


@pytest.mark.parametrize(
    ("saver", "action", "words"),
    [
        (None, {"id": "deploy"}, "need a graph compiled with a checkpointer"),
        (InMemorySaver, {"id": 7}, "a string"),
    ],
)
async def test_a_refusal_names_its_cause(client_of, saver, action, words):
    client = await client_of(chain(offer, checkpointer=saver and saver()))
    await client.run("Hi")
    assert words in str(
        (await client.run(None, forwarded_props={"action": action}, check=False)).error["body"]
    )


async def test_an_apps_own_forwarded_props_are_left_alone(client_of):
    turn = await (await client_of(offer)).run("Hi", forwarded_props={"action": "theirs"})
    assert len(summary(turn.messages)) == 1
