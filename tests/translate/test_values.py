"""Custom events, and values that JSON has no place for."""

import datetime
import decimal
import enum
import itertools
from dataclasses import dataclass, field
from typing import Any

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import adispatch_custom_event, dispatch_custom_event
from langchain_core.messages import AIMessage
from langgraph.config import get_stream_writer
from langgraph.graph import MessagesState
from pydantic import BaseModel, SecretStr

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, chat, parallel
from tests.support import open_stream, run_input, texts


class Connection:
    def __init__(self):
        self.password = "hunter2"

    def __repr__(self):
        return f"Connection({self.password})"

    def __eq__(self, other):
        raise RuntimeError


class Login(BaseModel):
    user: str
    password: SecretStr
    link: Any = None


@dataclass
class Point:
    x: int
    token: str = field(default="hunter2", repr=False)


def cycle():
    value = {"name": "loop"}
    value["self"] = value
    return value


ODD = {
    "nan": (lambda: [float("nan"), float("inf")], [None, None]),
    "bytes": (lambda: b"\xff\x00", "/wA="),
    "datetime": (lambda: datetime.datetime(2030, 1, 2, 3, 4), "2030-01-02T03:04:00"),
    "decimal": (lambda: decimal.Decimal("1.10"), "1.10"),
    "surrogate": (lambda: {"a\ud800": "b\udfff"}, {"a\ufffd": "b\ufffd"}),
    "cycle": (cycle, {"name": "loop", "self": "<cycle>"}),
    "object": (Connection, "<Connection>"),
    "keys": (lambda: {1: "a", None: "b", (1, 2): "c"}, {"1": "a", "null": "b", "[1,2]": "c"}),
    "enum": (lambda: enum.Enum("Colour", {"RED": "red"}).RED, "red"),
    "endless": (itertools.count, "<count>"),
    "exception": (lambda: ValueError("hunter2"), "<ValueError>"),
    "dataclass": (lambda: Point(1), {"x": 1}),
    "model": (lambda: ScriptedModel(["hunter2"], metadata={"key": "hunter2"}), "<ScriptedModel>"),
    "pydantic": (
        lambda: Login(user="u", password="hunter2", link=Connection()),
        {"user": "u", "password": "**********", "link": "<Connection>"},
    ),
    "nested model": (
        lambda: Login(user="u", password="", link=ScriptedModel([], metadata={"key": "hunter2"})),
        {"user": "u", "password": "", "link": "<ScriptedModel>"},
    ),
}


class State(MessagesState):
    value: Any


@pytest.mark.parametrize("case", ODD)
async def test_an_odd_value_in_an_event_or_in_state(run, case):
    make, expected = ODD[case]

    async def emit(state):
        await adispatch_custom_event("odd", make())
        get_stream_writer()(make())
        return {"value": make()}

    async def again(state):
        return {"value": make()}

    turn = await run(chain(emit, again, state=State), readonly_state=["value"])
    assert [event["value"] for event in turn.of_type("CUSTOM")] == [expected, expected]
    assert turn.state == {"value": expected}
    assert turn.outcome == {"type": "success"}


async def test_odd_text_and_arguments(run):
    reply = AIMessage("half \ud83d", tool_calls=call("look", {"n": float("nan"), "s": "\ud800"}).tool_calls)

    def answer(state):
        return {"messages": [reply]}

    turn = await run(chain(answer))
    assert turn.said == [("LangGraph", "half \ufffd")]
    assert list(texts(turn.events, "TOOL_CALL_ARGS").values()) == ['{"n":null,"s":"\ufffd"}']


async def test_a_lone_surrogate_in_a_stream(run, checkpointer):
    model = ScriptedModel([call("add", {"a": 1, "b": 1}, text="half \ud83d"), "done"])
    turn = await run(create_agent(model, [add], checkpointer=checkpointer))
    assert [text for _, text in turn.said] == ["half \ufffd", "done"]
    assert turn.outcome == {"type": "success"}


@pytest.mark.parametrize("accept", ["text/event-stream", "application/x-ndjson"])
async def test_text_cannot_break_out_of_its_frame(serve, accept):
    text = 'a\r\n\ndata: {"type":"RUN_ERROR"}\n\n\u2028\x85\x00b'
    url = await serve(create_app(chat(ScriptedModel([[text]]))))
    async with open_stream(url, run_input(), {"accept": accept}) as stream:
        assert list(texts(await stream.finish()).values()) == [text]
    assert stream.body.splitlines() == stream.body.split("\n")[:-1]


async def test_custom_events_name_their_agent(run):
    def work(state):
        dispatch_custom_event("found", {"n": 1})
        get_stream_writer()("halfway")

    turn = await run(parallel(scout=chain(work)))
    seen = {event["name"]: (event["value"], event["metadata"]["agentId"]) for event in turn.of_type("CUSTOM")}
    assert seen == {"found": ({"n": 1}, "scout"), "custom": ("halfway", "scout")}
