"""The streaming response. It only reads a run's log; closing its reader is what cancels the run."""

import asyncio
import time
from collections.abc import AsyncIterator

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from agui_langgraph.dialects.base import Writer
from agui_langgraph.http.framing import Framing
from agui_langgraph.jsonable import encode
from agui_langgraph.runs.catch_up import Start
from agui_langgraph.runs.log import Entry, RunLog


class EventStream(StreamingResponse):
    def __init__(self, log: RunLog, start: Start, last_seen: int, writer: Writer, framing: Framing) -> None:
        # Taken now, or the log could be trimmed past the start before the response is sent.
        self._reader = log.read(start.after)
        self._writer = writer
        self._framing = framing
        super().__init__(
            self._chunks(start, last_seen), media_type=framing.media_type, headers=framing.headers
        )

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
        if not sending.cancelled() and (error := sending.exception()) and not isinstance(error, OSError):
            raise error
        if self.background:
            await self.background()

    async def _chunks(self, start: Start, last_seen: int) -> AsyncIterator[bytes]:
        try:
            if start.snapshot:
                stamp = {"timestamp": time.time_ns() // 1_000_000}
                entries = [
                    Entry(start.after, event["type"], encode(event | stamp)) for event in start.snapshot
                ]
                yield self._frames(
                    [json for entry in entries for json in self._writer.write(entry)], start.after
                )
            async for batch in self._reader:
                frames = []
                for entry in batch:
                    objects = self._writer.write(entry)
                    if objects and entry.seq > last_seen:
                        frames.append(self._frames(objects, entry.seq))
                yield b"".join(frames) or self._framing.heartbeat
        finally:
            self._reader.close()

    def _frames(self, objects: list[bytes], seq: int) -> bytes:
        """Only the last has the number, so that a client cut off part-way asks for them all again."""
        frame = self._framing.frame
        if len(objects) == 1:
            return frame(objects[0], seq)
        return b"".join(frame(json, None) for json in objects[:-1]) + frame(objects[-1], seq)
