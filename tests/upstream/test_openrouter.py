"""OpenRouter's real class. Its SDK needs an older pydantic than `make test` has, so .ci/floors runs this."""

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app
from tests.graphs import add
from tests.support.providers import KEYED, Answer, Call, Provider

ChatOpenRouter = pytest.importorskip("langchain_openrouter").ChatOpenRouter


@pytest.mark.parametrize("saver", [InMemorySaver, None])
async def test_its_signed_reasoning_is_shown_and_goes_back(serve, connect, saver):
    adding = [Call("call_a", "add", ['{"a": 1, "b": 2}'])]
    provider = Provider(
        Answer(reasoning=["Look", " it up"], signature="first", calls=adding),
        Answer(["3"], reasoning=["Say it"], signature="second"),
        Answer(["Welcome"]),
    )
    model = ChatOpenRouter(base_url=f"{await serve(provider, lifespan='off')}api/v1", **KEYED)
    client = await connect(
        await serve(create_app(create_agent(model, [add], checkpointer=saver and saver())))
    )
    turn = await client.run("1 + 2?")
    assert [text for role, text in turn.transcript if role == "reasoning"] == ["Look it up", "Say it"]

    await client.run("Thanks")
    details = [
        each for message in provider.requests[2]["messages"] for each in message.get("reasoning_details", ())
    ]
    assert [(each["text"], each["signature"]) for each in details] == [
        ("Look it up", "first"),
        ("Say it", "second"),
    ]
