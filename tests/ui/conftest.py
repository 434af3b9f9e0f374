import pytest
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app
from tests.graphs import chain


@pytest.fixture
def client_of(serve, connect):
    """The real client, connected to a graph or to a chain of these nodes with a checkpointer."""

    async def client_of(*parts, version="latest", **options):
        is_graph = hasattr(parts[0], "astream_events")
        graph = parts[0] if is_graph else chain(*parts, checkpointer=InMemorySaver())
        return await connect(await serve(create_app(graph, **options)), version=version)

    return client_of
