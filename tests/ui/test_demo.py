"""The demo's routines, through the real client."""

import json

import pytest

from examples.demo.components import COMPONENTS
from examples.demo.graph import build_graph
from examples.demo.script import LIBRARIES, SUGGESTIONS, scripted_model
from tests.ui.support import answers, assert_history_matches, components, custom, summary

MACHINE, TABLE, REPORT, RETRY = SUGGESTIONS


@pytest.fixture
async def client(client_of, tmp_path):
    return await client_of(
        build_graph(lambda agent: scripted_model(agent, 0), tmp_path), components=COMPONENTS
    )


async def test_a_chart_grows_and_a_table_fills(client):
    turn = await client.run(MACHINE)
    shown = {m["activityType"]: m for m in components(turn.messages)}
    assert {name: (m["metadata"]["agentId"], m["metadata"]["status"]) for name, m in shown.items()} == {
        "line-chart": ("researcher", "done"),
        "table": ("analyst", "done"),
    }
    sampled = next(
        m for m in turn.messages if m.get("toolCallId") == shown["line-chart"]["metadata"]["toolCallId"]
    )
    assert [load for _, load in shown["line-chart"]["content"]["points"]] == json.loads(sampled["content"])[
        "load"
    ]
    assert len(shown["table"]["content"]["rows"]) == 3
    await assert_history_matches(client)


async def test_the_model_draws_a_table(client):
    [(name, props, status)] = summary((await client.run(TABLE)).messages)
    assert (name, status) == ("table", "done")
    assert tuple(row[0] for row in props["rows"]) == LIBRARIES


@pytest.mark.parametrize("approved", [True, False])
async def test_a_form_leads_to_a_file_only_after_approval(client, tmp_path, approved):
    [(_, form, _)] = summary((await client.run(REPORT)).messages)
    action = {"id": form["action"], "value": {"name": "today.md", "note": "All quiet"}}
    asked = await client.run(None, forwarded_props={"action": action})
    assert not list(tmp_path.iterdir())
    turn = await client.run(None, resume=answers(asked, {"approved": approved}))
    assert turn.outcome == {"type": "success"}
    assert (tmp_path / "today.md").exists() == approved
    if approved:
        assert (tmp_path / "today.md").read_text().endswith("All quiet\n")
        assert custom(turn, "agui.progress")[-1]["done"] == (tmp_path / "today.md").stat().st_size
    await assert_history_matches(client)


async def test_a_lost_attempt_is_taken_back(client):
    turn = await client.run(RETRY)
    assert len(turn.live_text) == 2
    assert turn.transcript == [("user", RETRY), ("assistant", [*turn.live_text.values()][1])]
