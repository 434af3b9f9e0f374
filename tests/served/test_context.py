"""What a graph gets as its runtime context and config."""

from dataclasses import dataclass
from typing import Literal, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import get_runtime
from pydantic import BaseModel, Field, field_validator

from agui_langgraph import Caller, GraphAdapter, RequestError, create_app
from agui_langgraph.testing import collect
from tests.support import http_client


@dataclass(frozen=True)
class Plain:
    model: Literal["small", "large"] = "small"
    user_id: str = "default"
    api_key: str = "SECRET"


class Checked(BaseModel):
    model: Literal["small", "large"] = "small"
    user_id: str = "default"
    api_key: str = "SECRET"
    depth: int = Field(1, le=5, description="How far to look.")

    @field_validator("depth")
    @classmethod
    def is_not_three(cls, depth):
        if depth == 3:
            raise ValueError("not three")
        return depth


class Loose(TypedDict, total=False):
    model: str


@dataclass
class Demanding:
    region: str
    user_id: str = "default"


def recording_graph(schema):
    """A graph, and the list to which it adds each run's context and `configurable`."""
    seen = []

    def note(state):
        seen.append((get_runtime().context, get_config()["configurable"]))
        return {"messages": [AIMessage("ok")]}

    builder = StateGraph(MessagesState, context_schema=schema).add_node(note).add_edge(START, "note")
    return builder.compile(), seen


async def run_with(schema, *, caller=None, chosen=None, **options):
    graph, seen = recording_graph(schema)
    run = await collect(
        GraphAdapter(graph, **options), "Hi", caller=caller, forwarded_props={"context": chosen}
    )
    assert run.outcome == "success"
    return seen[0]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [(Plain, Plain()), (Checked, Checked()), (Loose, {}), (Demanding, None), (None, None)],
)
async def test_the_default_is_the_schemas_own(schema, expected):
    assert (await run_with(schema))[0] == expected


async def test_a_subgraphs_schema_counts_when_the_root_has_none():
    inner, seen = recording_graph(Plain)
    await collect(StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner").compile(), "Hi")
    assert seen[0][0] == Plain()


@pytest.mark.parametrize("schema", [Plain, Checked])
@pytest.mark.parametrize("as_object", [False, True])
async def test_the_browser_outranks_the_option_and_the_caller_outranks_both(schema, as_object):
    given = {"model": "small", "api_key": "ours"}
    options = {"context": schema(**given) if as_object else given, "client_context": ["model"]}

    context, configurable = await run_with(schema, chosen={"model": "large"}, **options)
    assert context == schema(model="large", api_key="ours")
    assert (configurable["model"], "api_key" in configurable) == ("large", False)

    caller = Caller(context={"model": "small"})
    context, configurable = await run_with(schema, chosen={"model": "large"}, caller=caller, **options)
    assert (context, "model" in configurable) == (schema(api_key="ours"), False)


@pytest.mark.parametrize("schema", [Plain, Checked])
async def test_signed_in_users_are_never_pooled(schema):
    for options in (
        {},
        {"context": schema(model="large")},
        {"client_context": ["user_id"], "chosen": {"user_id": "victim"}},
    ):
        context, configurable = await run_with(schema, caller=Caller("u1"), **options)
        assert (context.user_id, configurable["user_id"]) == ("u1", "u1")
    assert (await run_with(schema, caller=Caller("u1", context=schema())))[0].user_id == "u1"
    assert (await run_with(schema, caller=Caller("u1", context={"user_id": "default"})))[
        0
    ].user_id == "default"


async def test_a_callers_context_reaches_a_graph_without_a_schema_as_it_is():
    own = object()
    assert (await run_with(None, caller=Caller("u1", context=own)))[0] is own
    assert (await run_with(None, caller=Caller("u1", context={"plan": "free"})))[0] == {"plan": "free"}


@pytest.mark.parametrize(
    ("schema", "fields", "chosen", "cause"),
    [
        (Checked, ["model"], {"api_key": "mine"}, "'api_key' cannot be set"),
        (Plain, ["model"], {"model": "huge"}, "context.model: Input should be"),
        (Checked, ["depth"], {"depth": 9}, "context.depth: Input should be less"),
        (Checked, ["depth"], {"depth": 3}, "not three"),
        (Checked, ["depth"], [1], "must be an object"),
        (Demanding, ["region", "user_id"], {"user_id": "x"}, "'region' is required"),
    ],
)
async def test_a_bad_choice_is_refused_with_its_cause(schema, fields, chosen, cause):
    with pytest.raises(RequestError, match=cause) as refused:
        await run_with(schema, chosen=chosen, client_context=fields)
    assert refused.value.status == 422


async def test_the_browser_sets_nothing_by_default():
    assert (await run_with(Plain, chosen={"model": "large"}))[0] == Plain()


@pytest.mark.parametrize("options", [{"context": {"modle": "x"}}, {"client_context": ["modle"]}])
def test_a_misspelt_field_is_refused_when_the_graph_is_wrapped(options):
    with pytest.raises(ValueError, match="'modle', but the graph's context schema has only"):
        GraphAdapter(recording_graph(Plain)[0], **options)


async def test_capabilities_describe_only_what_the_browser_may_set(serve):
    app = create_app(
        recording_graph(Checked)[0], context={"depth": 2}, client_context=["model", "api_key", "depth"]
    )
    async with http_client() as http:
        answer = await http.get(f"{await serve(app)}capabilities")
    fields = answer.json()["custom"]["contextSchema"]["properties"]
    assert (list(fields), fields["model"]["enum"]) == (["model", "api_key", "depth"], ["small", "large"])
    assert fields["model"]["default"] == "small"
    assert (fields["depth"]["default"], fields["depth"]["maximum"]) == (2, 5)
    assert "SECRET" not in answer.text


async def test_the_checkpointer_option_gives_a_compiled_graph_memory():
    graph, saver = recording_graph(None)[0], InMemorySaver()
    adapter = GraphAdapter(graph, checkpointer=saver)
    await collect(adapter, "one", thread_id="t")
    run = await collect(adapter, "two", thread_id="t")
    assert [message["content"] for message in run.messages] == ["one", "ok", "two", "ok"]
    assert graph.checkpointer is None
    with pytest.raises(ValueError, match="compiled with a checkpointer"):
        GraphAdapter(graph.copy({"checkpointer": InMemorySaver()}), checkpointer=saver)
