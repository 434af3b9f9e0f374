import pytest
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app
from tests.support import http_client

SECRET = "hunter2@example.com"


@pytest.fixture(params=["checkpointer", "no checkpointer"])
def checkpointer(request):
    return InMemorySaver() if request.param == "checkpointer" else None


@pytest.fixture
def run(serve, connect):
    """One turn of a graph through the real client."""

    async def run(graph, text="Hello", **options):
        client = await connect(await serve(create_app(graph, **options)))
        return await client.run(text)

    return run


@pytest.fixture
def private(serve, connect):
    """Run a turn, and check all that a browser can get for the secret."""

    async def private(graph, **options):
        url = await serve(create_app(graph.copy({"checkpointer": InMemorySaver()}), **options))
        client = await connect(url)
        turn = await client.run("Hello")
        reloaded = await (await connect(url, thread_id=client.thread_id)).run()
        async with http_client() as http:
            history = await http.get(f"{url}threads/{client.thread_id}")
        assert "hunter2" not in f"{turn.events} {reloaded.events} {history.text}"
        assert reloaded.transcript == turn.transcript
        return turn

    return private
