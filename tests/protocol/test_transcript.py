"""The cases in folds.json say how events become messages. The JavaScript client runs against them too."""

import copy
import json
from pathlib import Path

import pytest

from agui_langgraph.protocol.transcript import Transcript
from tests.support.test_support import FINISHED, STARTED, replaying

CASES = {case["name"]: case for case in json.loads(Path(__file__).with_name("folds.json").read_text())}


def expected(case):
    return case["expected"]["messages"], case["expected"].get("state", {})


@pytest.mark.parametrize("name", CASES)
def test_our_fold(name):
    case = copy.deepcopy(CASES[name])
    view = Transcript(case["messages"], case.get("state"))
    for event in case["events"]:
        view.apply(event)
    assert (view.messages(), view.state) == expected(case)
    assert case == CASES[name], "the fold changed what it was given"


@pytest.mark.parametrize("name", CASES)
async def test_the_stock_clients_fold(serve, connect, name):
    case = CASES[name]
    url = await serve(replaying([STARTED, *case["events"], FINISHED]))
    client = await connect(url, messages=case["messages"], state=case.get("state"))
    turn = await client.run(check=False)
    assert (turn.error, turn.warnings) == (None, [])
    assert (turn.messages, turn.state) == expected(case)


def test_a_late_reader_is_told_of_subagents_and_what_is_open():
    events = [
        {"type": "SUBAGENT_STARTED", "subagentRunId": "s", "name": "a"},
        {"type": "STEP_STARTED", "stepName": "work"},
        {"type": "STEP_STARTED", "stepName": "work", "subagentRunId": "s"},
        {"type": "STEP_FINISHED", "stepName": "work", "subagentRunId": "s"},
        {"type": "SUBAGENT_FINISHED", "subagentRunId": "s"},
    ]
    view = Transcript()
    for event in events:
        view.apply(event)
    assert (view.begun(), view.open.subagents) == ([events[0], events[1], events[4]], set())
