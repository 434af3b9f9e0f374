"""The demo's graph under a test's control, and a served app."""

import asyncio
from contextlib import AsyncExitStack
from typing import Any

from langchain_core.messages import HumanMessage

from agui_langgraph.testing import ScriptedModel
from examples.demo.graph import build_graph
from examples.demo.script import scripted_model
from examples.frontends.hosting import node_runtime

WAIT = "<wait>"


class Demo:
    """The demo's graph and script, with two more routines for its supervisor.

    "Say X" is answered "Answer N: X.", where N counts such answers. "Tell a story" is answered
    "Once upon a time", and then, after `finish_story()`, " they lived happily."
    """

    def __init__(self, folder):
        self.folder = folder
        self.stories_cancelled = 0
        self._answers = 0
        self._may_finish = asyncio.Event()
        self._script = scripted_model("supervisor", 0).script
        self.model = _WaitingModel(self._reply, wait=self._wait)
        self.graph = build_graph(
            lambda agent: self.model if agent == "supervisor" else scripted_model(agent, 0), folder
        )

    def finish_story(self):
        self._may_finish.set()

    def questions(self):
        """What the user had said, as the supervisor's model last saw it."""
        return [message.text for message in self.model.seen[-1] if isinstance(message, HumanMessage)]

    def reports(self):
        return sorted(path.name for path in self.folder.glob("*.md"))

    def _reply(self, messages):
        asked = messages[-1].text if isinstance(messages[-1], HumanMessage) else ""
        if asked.startswith("Say "):
            self._answers += 1
            return f"Answer {self._answers}: {asked.removeprefix('Say ')}."
        if asked == "Tell a story":
            self._may_finish.clear()
            return ["Once upon", " a time", WAIT, " they lived", " happily."]
        return self._script(messages)

    async def _wait(self):
        try:
            await self._may_finish.wait()
        except asyncio.CancelledError:
            self.stories_cancelled += 1
            raise


class _WaitingModel(ScriptedModel):
    wait: Any

    async def _astream(self, *args, **kwargs):
        async for chunk in super()._astream(*args, **kwargs):
            if chunk.text == WAIT:
                await self.wait()
            else:
                yield chunk


class Site:
    """A served app, with its Node runtime running if it has one."""

    def __init__(self, url, folder, runtime_port):
        self.url = url
        self._folder = folder
        self._runtime_port = runtime_port
        self._runtime = AsyncExitStack()

    async def __aenter__(self):
        if (self._folder / "runtime.mjs").exists():
            await self.restart_runtime()
        return self

    async def __aexit__(self, *error):
        await self._runtime.aclose()

    async def restart_runtime(self):
        await self._runtime.aclose()
        await self._runtime.enter_async_context(node_runtime(self._folder, self._runtime_port, self.url))
