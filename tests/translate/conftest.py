import pytest
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app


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
