"""A model that speaks when told to, a wire that can be cut, and the page as a user works it."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.checkpoint.memory import InMemorySaver
from playwright.async_api import expect
from pydantic import Field

from agui_langgraph import Playground, create_app, ui
from examples.demo.components import COMPONENTS
from examples.demo.graph import build_graph
from examples.demo.script import scripted_model
from tests.graphs import chain, chat

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic"]


class PuppetModel(BaseChatModel):
    """Streams what the test gives it, when the test gives it."""

    queue: asyncio.Queue = Field(default_factory=asyncio.Queue)
    was_cancelled: bool = False

    @property
    def _llm_type(self):
        return "puppet"

    def bind_tools(self, tools, **options):
        return self

    def say(self, *pieces, end=False):
        for piece in (*pieces, None) if end else pieces:
            self.queue.put_nowait(AIMessageChunk(piece) if isinstance(piece, str) else piece)

    async def say_slowly(self, *pieces):
        """Leaves the server time to number each piece, where it would join a pile of them."""
        for piece in pieces:
            self.say(piece)
            await asyncio.sleep(0.002)

    def _generate(self, *args, **kwargs):
        raise AssertionError("A served model streams.")

    async def _astream(self, *args, **kwargs):
        try:
            while (chunk := await self.queue.get()) is not None:
                yield ChatGenerationChunk(message=chunk.model_copy())
        except asyncio.CancelledError:
            self.was_cancelled = True
            raise


class Stage:
    """A node that makes `ui` calls when the test says so."""

    def __init__(self):
        self._steps = asyncio.Queue()
        self.actions = []

    def app(self, **settings):
        async def perform(state):
            if action := ui.action():
                self.actions.append((action.id, action.value))
                return
            while step := await self._steps.get():
                step[1].set_result(step[0]())

        return create_app(chain(perform, checkpointer=InMemorySaver()), playground=Playground(**settings))

    async def do(self, step):
        done = asyncio.get_running_loop().create_future()
        self._steps.put_nowait((step, done))
        return await done

    async def mount(self, *args, **options):
        return await self.do(lambda: ui.mount(*args, **options))

    async def end(self, page):
        self._steps.put_nowait(None)
        await settle(page)


def chat_app(model, **options):
    return create_app(chat(model, checkpointer=InMemorySaver()), playground=True, **options)


def demo_app(folder=None, **options):
    graph = build_graph(lambda agent: scripted_model(agent, 0), folder)
    return create_app(graph, components=COMPONENTS, playground=True, **options)


class Wire:
    """A TCP relay in front of a server on loopback."""

    def __init__(self, url):
        self._port = urlsplit(url).port
        self._writers = set()
        self._is_cut = False
        self._downstream = []

    @asynccontextmanager
    async def open(self):
        server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        try:
            yield self
        finally:
            server.close()
            self.cut()

    @property
    def downstream(self):
        """All that the server has sent, one connection after another."""
        return b"".join(self._downstream)

    @property
    def responses(self):
        return self.downstream.split(b"HTTP/1.1 ")

    def cut(self):
        self._is_cut = True
        for writer in self._writers:
            writer.transport.abort()

    def mend(self):
        self._is_cut = False

    async def _relay(self, reader, writer):
        if self._is_cut:
            # Node's fetch can wait for ever on a connection that is reset before it has sent anything.
            with suppress(ConnectionError):
                await reader.read(1)
            writer.transport.abort()
            return
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers |= {writer, server_writer}
        if self._is_cut:
            self.cut()
        self._downstream.append(received := bytearray())
        await asyncio.gather(
            _copy(reader, server_writer, bytearray()), _copy(server_reader, writer, received)
        )


async def _copy(reader, writer, record):
    with suppress(ConnectionError):
        while data := await reader.read(65536):
            writer.write(data)
            record += data
    writer.close()


def message_box(page):
    return page.get_by_label("Message", exact=True)


async def send(page, text):
    await message_box(page).fill(text)
    await page.keyboard.press("Enter")


async def settle(page, status="idle"):
    """Wait for the run to be drawn as over."""
    await page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    await page.wait_for_selector(f"#outcome[data-status={status}]", state="attached")


async def ask(page, text, status="idle"):
    await send(page, text)
    await settle(page, status)


async def begin_answer(page, puppet):
    await send(page, "Tell me")
    puppet.say("Once upon ")
    await expect(replies(page)).to_have_text(["Once upon"])


async def reload(page, status="idle"):
    await page.reload()
    await settle(page, status)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def replies(page):
    return page.locator(".message > .markdown:not(:empty)")


async def are_side_by_side(first, second):
    one, other = await first.bounding_box(), await second.bounding_box()
    return one["y"] == other["y"] and one["x"] != other["x"]
