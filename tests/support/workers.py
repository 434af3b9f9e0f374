import pytest

from agui_langgraph import GraphAdapter, Limits, RedisStore, create_app
from tests.support.load_graphs import Puppet
from tests.support.services import RedisServer


@pytest.fixture
def model():
    return Puppet()


@pytest.fixture
async def redis(teardown):
    return await teardown.enter_async_context(RedisServer())


@pytest.fixture
def redis_workers(redis, serve):
    """Two servers with nothing in common but the graph and Redis."""

    async def start(graph, *, lease=10, limits=None, **options):
        stores = [RedisStore(redis.url, lease=lease) for _ in range(2)]
        options["limits"] = Limits(**limits or {})
        return [await serve(create_app(graph, store=store, **options)) for store in stores]

    return start


@pytest.fixture
def memory_workers(serve):
    async def start(graph, *, limits=None, **options):
        return [await serve(create_app(graph, limits=Limits(**limits or {}), **options))] * 2

    return start


@pytest.fixture(params=["memory", "redis"])
def workers(request):
    """`here, there = await workers(graph)`: two addresses that must act as one server."""
    return request.getfixturevalue(f"{request.param}_workers")


@pytest.fixture(params=["memory", "redis"])
def adapters(request, serve):
    """`(adapter, url), (other, other_url) = await adapters(graph)`: as `workers`, with each one's adapter."""
    redis = request.param == "redis" and request.getfixturevalue("redis")

    async def start(graph, *, limits=None, **options):
        stores = [RedisStore(redis.url) for _ in range(2)] if redis else [None]
        made = [GraphAdapter(graph, store=each, limits=Limits(**limits or {}), **options) for each in stores]
        served = [(adapter, await serve(adapter.app())) for adapter in made]
        return served[0], served[-1]

    return start


@pytest.fixture
def worker(memory_workers):
    async def start(graph, *, on_run_end=None, **limits):
        return (await memory_workers(graph, limits=limits, on_run_end=on_run_end))[0]

    return start
