"""The streaming response. It only reads a run's log; closing its reader is what cancels the run."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from itertools import starmap

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from agui_langgraph.dialects.base import Writer
from agui_langgraph.http.framing import Framing
from agui_langgraph.log.reader import BATCH_BYTES, ReaderDroppedError
from agui_langgraph.log.run_log import RunLog


class EventStream(StreamingResponse):
    def __init__(self, log: RunLog, after: int, writer: Writer, framing: Framing) -> None:
        # Taken now, or the log could be trimmed past the start before the response is sent.
        self._reader = log.read(after)
        self._writer = writer
        self._framing = framing
        self._alarm_at = math.inf
        super().__init__(self._chunks(), media_type=framing.media_type, headers=framing.headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Starlette listens for a disconnect only under ASGI 2.3, and would miss one during a silent tool.
        sending = asyncio.create_task(self.stream_response(send))
        listening = asyncio.create_task(self.listen_for_disconnect(receive))
        try:
            await asyncio.wait(
                [sending, listening, self._reader.dropped], return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            self._reader.close()
            sending.cancel()
            listening.cancel()
        await asyncio.wait([sending, listening])
        # Under ASGI 2.4, a send to a closed connection raises OSError.
        error = None if sending.cancelled() else sending.exception()
        if error and not isinstance(error, OSError | ReaderDroppedError):
            raise error
        if self.background:
            await self.background()

    async def _chunks(self) -> AsyncIterator[bytes]:
        reader, writer, frame = self._reader, self._writer, self._framing.frame
        heartbeat, last_sent, due = reader.log.limits.heartbeat, reader.last_progress, math.inf
        try:
            if opening := writer.open():
                for piece in reader.in_slices(b"".join(starmap(frame, opening))):
                    yield piece
                # The opening may stand for all there is so far, and the graph waits for a first reader.
                reader.log.opened.set()
            while not reader.is_done:
                frames = []
                for entry in reader.take():
                    for json, seq in writer.write(entry):
                        frames.append(frame(json, seq))
                if writer.holds_back:
                    released, due = writer.release()
                    frames += starmap(frame, released)
                # A run can be busy with events that this dialect leaves out or holds back.
                if frames or reader.last_progress - last_sent >= heartbeat:
                    last_sent = reader.last_progress
                    chunk = b"".join(frames) or self._framing.heartbeat
                    for piece in reader.in_slices(chunk) if len(chunk) > BATCH_BYTES else (chunk,):
                        yield piece
                # Only now, since an alarm that rings during a send wakes nobody.
                if due < self._alarm_at:
                    self._alarm_at = due
                    asyncio.get_running_loop().call_later(due - time.monotonic(), self._ring)
                await reader.more()
        finally:
            reader.close()

    def _ring(self) -> None:
        self._alarm_at = math.inf
        self._reader.wake()
