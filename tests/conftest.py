from contextlib import AsyncExitStack

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support import Client, serving  # noqa: E402

pytest_plugins = ["tests.support.workers"]

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# The tests of the logic that changes most, which need no browser, database or other outside program but Node.
QUICK = (
    "tests/protocol/",
    "tests/served/",
    "tests/testing/",
    "tests/translate/test_translator.py",
    "tests/translate/test_staying.py",
    "tests/translate/test_hiding.py",
    "tests/threads/test_planner.py",
    "tests/threads/test_tree.py",
    "tests/convert/test_reply.py",
    "tests/http/test_requests.py",
    "tests/upstream/test_inspection.py",
    "tests/upstream/test_tags.py",
    "tests/upstream/test_tap.py",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(QUICK):
        item.add_marker("quick")


@pytest.fixture
async def teardown():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def serve(teardown):
    """`url = await serve(app)`: uvicorn on a loopback socket, until the test ends."""

    async def serve(app, **config):
        return await teardown.enter_async_context(serving(app, **config))

    return serve


@pytest.fixture
def connect(teardown):
    """`client = await connect(url)`: a real HttpAgent, until the test ends."""

    async def connect(url, **options):
        client = Client(url, **options)
        teardown.push_async_callback(client.close)
        return client

    return connect
