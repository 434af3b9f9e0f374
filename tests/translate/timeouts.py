"""Times a node out at a chosen point, however slow the machine is."""

import asyncio

from langchain_core.callbacks import BaseCallbackHandler

TIMEOUT = 20


class OutOfTime(BaseCallbackHandler):
    """Moves the event loop's clock past `TIMEOUT` when the model says this token."""

    run_inline = True

    def __init__(self, token):
        self._token = token

    def on_llm_new_token(self, token, **_):
        if token == self._token:
            loop = asyncio.get_running_loop()
            now = loop.time
            loop.time = lambda: now() + TIMEOUT
