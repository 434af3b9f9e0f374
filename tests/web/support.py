"""A model that speaks when told to, a wire that can be cut, and the page as a user works it."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from pydantic import Field

from agui_langgraph import create_app
from examples.demo.components import COMPONENTS
from examples.demo.graph import build_graph
from examples.demo.script import scripted_model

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


async def send(page, text):
    await page.get_by_label("Message", exact=True).fill(text)
    await page.keyboard.press("Enter")


async def settle(page, status="idle"):
    """Wait for the run to be drawn as over."""
    await page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    await page.wait_for_selector(f"#outcome[data-status={status}]", state="attached")


async def ask(page, text, status="idle"):
    await send(page, text)
    await settle(page, status)


def replies(page):
    return page.locator(".message > .markdown:not(:empty)")


async def are_side_by_side(first, second):
    one, other = await first.bounding_box(), await second.bounding_box()
    return one["y"] == other["y"] and one["x"] != other["x"]
