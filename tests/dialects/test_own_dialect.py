"""A dialect that a user writes: the OpenAI example, through the real `openai` client."""

import asyncio

import openai
import pytest
from starlette.exceptions import HTTPException

from agui_langgraph import Caller, GraphAdapter, create_app, ui
from agui_langgraph.testing import ScriptedModel, call
from examples.openai_chat import OpenAIChat, app
from tests.dialects.graphs import LOCATE, Pause, agent, questioner, weather
from tests.graphs import chain, chat, contents, speaker
from tests.support import eventually, http_client

HI = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def connect_openai(serve, teardown):
    async def connect(graph=None, key="unused", **options):
        url = await serve(create_app(graph, dialects=[OpenAIChat()], **options) if graph else app)
        client = openai.AsyncOpenAI(base_url=f"{url}v1", api_key=key, http_client=http_client())
        teardown.push_async_callback(client.close)
        return client

    return connect


@pytest.fixture(params=["streamed", "whole"])
def complete(request):
    async def complete(client, messages, **fields):
        if request.param == "whole":
            return await client.chat.completions.create(model="graph", messages=messages, **fields)
        async with client.chat.completions.stream(model="graph", messages=messages, **fields) as stream:
            return await stream.get_final_completion()

    return complete


async def test_the_example_as_it_stands(connect_openai, complete):
    client = await connect_openai()
    assert (await complete(client, HI)).choices[0].message.content == "You said: Hi"
    assert [model.id async for model in client.models.list()] == ["graph"]


async def test_the_graphs_tools_run_unseen(connect_openai, complete):
    model = ScriptedModel([call("weather", {"city": "Oslo"}, text="Looking"), "It is mild"])
    earlier = [*HI, {"role": "assistant", "content": "Hello"}]
    asked = {"role": "user", "content": [{"type": "text", "text": "Weather?"}]}
    completion = await complete(await connect_openai(agent(model, weather)), [*earlier, asked])
    [choice] = completion.choices
    assert (choice.message.content, choice.finish_reason) == ("Looking\n\nIt is mild", "stop")
    assert not choice.message.tool_calls
    assert completion.usage.total_tokens > 0
    assert contents(model.seen[0]) == [("human", "Hi"), ("ai", "Hello"), ("human", "Weather?")]


async def test_the_clients_tools_are_the_clients_to_run(connect_openai, complete, saver):
    model = ScriptedModel([call("locate", {"exact": True}, id="c"), "In Oslo"])
    client = await connect_openai(agent(model, checkpointer=saver))
    tools = [{"type": "function", "function": LOCATE}]
    [choice] = (await complete(client, HI, tools=tools)).choices
    [made] = choice.message.tool_calls
    assert (choice.finish_reason, made.function.name) == ("tool_calls", "locate")
    assert made.function.arguments == '{"exact": true}'

    result = {"role": "tool", "tool_call_id": made.id, "content": "Oslo"}
    [choice] = (await complete(client, [*HI, choice.message, result], tools=tools)).choices
    assert choice.message.content == "In Oslo"
    assert contents(model.seen[-1]) == [("human", "Hi"), ("ai", ""), ("tool", "Oslo")]


async def test_a_whole_reply_lacks_what_was_taken_back(connect_openai):
    def retract(state):
        ui.rollback(state["messages"][-1].id)
        return {"messages": [("ai", "Polite")]}

    graph = chain(speaker(ScriptedModel(["Rude"])), retract)
    completion = await (await connect_openai(graph)).chat.completions.create(model="graph", messages=HI)
    assert completion.choices[0].message.content == "Polite"


async def test_failures_raise_and_are_not_tried_again(connect_openai, complete):
    model = ScriptedModel([ValueError("secret"), "Too late"])
    with pytest.raises(openai.APIError, match="Something went wrong"):
        await complete(await connect_openai(chat(model)), HI)
    assert len(model.seen) == 1
    with pytest.raises(openai.APIError, match="stopped before"):
        await complete(await connect_openai(questioner()), HI)


async def test_a_refusal_has_the_dialects_own_form(connect_openai, complete):
    with pytest.raises(openai.UnprocessableEntityError, match=r"messages\.0\.role") as refusal:
        await complete(await connect_openai(), [{"role": "wizard", "content": "Hi"}])
    assert refusal.value.code == "invalid_request"


async def test_its_routes_are_behind_authenticate(connect_openai):
    def authenticate(request):
        if request.headers["authorization"] != "Bearer right":
            raise HTTPException(401)
        return Caller("ada")

    client = await connect_openai(chat(ScriptedModel(["Hello"])), key="wrong", authenticate=authenticate)
    with pytest.raises(openai.AuthenticationError):
        await client.models.list()
    completion = await client.with_options(api_key="right").chat.completions.create(model="m", messages=HI)
    assert completion.choices[0].message.content == "Hello"


async def test_leaving_cancels_the_run(connect_openai, complete):
    pause = Pause()
    asking = asyncio.create_task(complete(await connect_openai(chain(pause.wait)), HI))
    await eventually(lambda: pause.reached)
    asking.cancel()
    await eventually(lambda: pause.cancelled)


def test_mistakes_are_named_when_the_app_is_made():
    class Squatter(OpenAIChat):
        path = "/simple"

    graph = chat(ScriptedModel([]))
    with pytest.raises(TypeError, match="instances of Dialect"):
        GraphAdapter(graph, dialects=[OpenAIChat])
    with pytest.raises(ValueError, match="Two dialects are named 'openai'"):
        GraphAdapter(graph, dialects=[OpenAIChat(), OpenAIChat()])
    with pytest.raises(ValueError, match="'POST /simple' of dialect 'openai' is taken"):
        create_app(graph, dialects=[Squatter()])
