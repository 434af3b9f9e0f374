"""The streaming responses. They only read logs: closing its last reader is what cancels a run."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, suppress
from itertools import starmap

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from agui_langgraph.dialects.base import Writer
from agui_langgraph.http.framing import SSE, Framing
from agui_langgraph.http.shutdown import mark_as_stream
from agui_langgraph.log.reader import BATCH_BYTES, Reader, ReaderDroppedError
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.runs.following import Follower

# Where to start in the log, and the writer. For a run that waits in line, they are known only when it begins.
Subscribe = Callable[[], tuple[int, Writer]]


class _Stream(StreamingResponse):
    """Ends when its chunks do, when the client leaves, or when its source drops a client that is behind."""

    def __init__(self, chunks: AsyncIterator[bytes], source: Reader | Follower, framing: Framing) -> None:
        self._source = source
        super().__init__(chunks, media_type=framing.media_type, headers=framing.headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        mark_as_stream(scope)
        # Starlette listens for a disconnect only under ASGI 2.3, and would miss one during a silent tool.
        sending = asyncio.create_task(self.stream_response(send))
        listening = asyncio.create_task(self.listen_for_disconnect(receive))
        try:
            await asyncio.wait(
                [sending, listening, self._source.dropped], return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            self._source.close()
            sending.cancel()
            listening.cancel()
        await asyncio.wait([sending, listening])
        # Under ASGI 2.4, a send to a closed connection raises OSError.
        error = None if sending.cancelled() else sending.exception()
        if error and not isinstance(error, OSError | ReaderDroppedError):
            raise error
        if self.background:
            await self.background()


class RunStream(_Stream):
    """One run, in any dialect."""

    def __init__(self, log: RunLog, subscribe: Subscribe, framing: Framing, last_seen: int = 0) -> None:
        """`subscribe` is called at once if the run has begun, and its refusals are then raised from here."""
        self._writer: Writer | None = None
        after = last_seen
        if log.has_begun or log.finished:
            after, self._writer = subscribe()
        # Made now, or the log could be trimmed past its starting point before the response is sent.
        self._reader = log.read(after)
        self._subscribe = subscribe
        self._framing = framing
        self._wake_at = math.inf
        super().__init__(self._chunks(), self._reader, framing)

    async def _chunks(self) -> AsyncIterator[bytes]:
        reader, frame = self._reader, self._framing.frame
        try:
            while not (self._writer or reader.log.has_begun or reader.log.finished):
                yield self._framing.heartbeat
                await reader.idle()
            if (writer := self._writer or self._subscribe_late()) is None:
                return
            heartbeat, last_sent, due = reader.log.limits.heartbeat, reader.last_progress, math.inf
            if opening := writer.open():
                for piece in reader.in_slices(b"".join(starmap(frame, opening))):
                    yield piece
                # The graph waits until a reader takes an entry. If the opening covered every entry so far,
                # there is none to take, so let the graph start here.
                reader.log.control.opened.set()
            while not reader.is_done:
                frames = []
                for entry in reader.take():
                    for json, seq in writer.write(entry):
                        frames.append(frame(json, seq))
                if writer.holds_back:
                    released, due = writer.release()
                    frames += starmap(frame, released)
                # A heartbeat can be due even while entries arrive, if this dialect sends nothing for them.
                if frames or reader.last_progress - last_sent >= heartbeat:
                    last_sent = reader.last_progress
                    chunk = b"".join(frames) or self._framing.heartbeat
                    for piece in reader.in_slices(chunk) if len(chunk) > BATCH_BYTES else (chunk,):
                        yield piece
                # Wake up when what the writer holds back is due. The timer is set after sending, since
                # one that fired during a send would find no waiting reader to wake.
                if due < self._wake_at:
                    self._wake_at = due
                    asyncio.get_running_loop().call_later(due - time.monotonic(), self._wake_for_release)
                await reader.more()
        finally:
            reader.close()

    def _subscribe_late(self) -> Writer | None:
        """For a run that has waited in line. The 200 has gone out, so only a reconnect can be refused."""
        try:
            after, writer = self._subscribe()
        except RequestError:
            return None
        self._reader.advance(after)
        return writer

    def _wake_for_release(self) -> None:
        self._wake_at = math.inf
        self._reader.wake()


class ThreadStream(_Stream):
    """Every run of a thread, as AG-UI events without numbers."""

    def __init__(self, follower: Follower) -> None:
        super().__init__(self._chunks(follower.batches()), follower, SSE)

    async def _chunks(self, batches: AsyncGenerator[list[bytes], None]) -> AsyncIterator[bytes]:
        # Sent at once, since some proxies and browsers pass the headers on only with the first bytes.
        yield SSE.heartbeat
        # If the store is lost the stream just ends, and a client that comes back is told why.
        with suppress(RequestError):
            async with aclosing(batches):
                async for batch in batches:
                    yield b"".join([SSE.frame(json, None) for json in batch]) or SSE.heartbeat
