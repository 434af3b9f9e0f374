import httpx
import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app
from tests.graphs import add
from tests.support.providers import provider_model


@tool
def today() -> str:
    """The day of the week."""
    return "Tuesday"


@pytest.fixture
def agent_url(serve, flavour):
    """`url, provider = await agent_url(*answers)`: an agent on the real class of the test's `flavour`."""

    async def agent_url(*answers, saver=InMemorySaver, tools=(add, today), **options):
        model, provider = await provider_model(serve, flavour, *answers)
        agent = create_agent(model, tools, name="helper", checkpointer=saver and saver())
        return await serve(create_app(agent, **options)), provider

    return agent_url


@pytest.fixture
def chat(agent_url, connect):
    """The same, with a real AG-UI client in place of the URL."""

    async def chat(*answers, **options):
        url, provider = await agent_url(*answers, **options)
        return await connect(url), provider

    return chat


@pytest.fixture
async def reload():
    """`await reload(client)`: the messages of its thread, as a page that has just opened gets them."""
    async with httpx.AsyncClient(verify=False) as http:

        async def reload(client):
            return (await http.get(f"{client.url}threads/{client.thread_id}")).json()["messages"]

        yield reload
