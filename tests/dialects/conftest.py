from uuid import uuid4

import pytest
from langgraph.checkpoint.memory import InMemorySaver

pytest.register_assert_rewrite("tests.dialects.use_chat", "tests.dialects.flat")

from tests.dialects.use_chat import Chat  # noqa: E402


@pytest.fixture(params=["ai-6", "ai-7"])
def use_chat(request, teardown):
    """`chat = await use_chat(url)`: the AI SDK's chat with its default transport, until the test ends."""

    async def use_chat(url, *, id=None, **options):
        chat = Chat(request.param, url, id or str(uuid4()))
        await chat.open(**options)
        teardown.push_async_callback(chat.close)
        return chat

    return use_chat


@pytest.fixture(params=["checkpointer", "stateless"])
def saver(request):
    return InMemorySaver() if request.param == "checkpointer" else None
