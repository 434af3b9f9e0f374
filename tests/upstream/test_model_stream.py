"""A cancelled model call's connection is found through its error's traceback, and closed."""

import asyncio
import gc

import pytest
from langchain_core.callbacks import BaseCallbackHandler

from agui_langgraph.upstream import model_stream
from tests.support import eventually
from tests.support.providers import Endless, provider_model


class Stopping(BaseCallbackHandler):
    """Cancels the call as it goes back to read. Keeps the error, and so all its frames, as a run does."""

    run_inline = True
    call = error = None

    def on_llm_new_token(self, token, **_):
        if "more" in str(token):
            self.call.cancel()

    def on_llm_error(self, error, **_):
        self.error, before = error, set(model_stream._closing)
        model_stream.close_cancelled_stream(error)
        self.closed_by_hand = len(model_stream._closing - before)


@pytest.mark.parametrize(("flavour", "closed_by_hand"), [("bedrock", 0), ("anthropic", 1)])
async def test_the_connection_closes_without_a_garbage_collection(serve, flavour, closed_by_hand):
    model, provider = await provider_model(serve, flavour, Endless(0.01))
    handler = Stopping()
    gc.disable()
    try:
        handler.call = asyncio.create_task(model.ainvoke("Go on", {"callbacks": [handler]}, stream=True))
        await asyncio.wait([handler.call])
        await eventually(lambda: provider.hung_up_at, timeout=10)
    finally:
        gc.enable()
    assert (type(handler.error), handler.closed_by_hand) == (asyncio.CancelledError, closed_by_hand)
