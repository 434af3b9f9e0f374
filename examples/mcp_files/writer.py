"""Writes a file into one folder: whole or not at all, one at a time, and once for each request."""

import asyncio
import fcntl
import hashlib
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

CHUNK_BYTES = 4096
# No separator, so the file stays in the folder; no leading dot, which the writer's own files have.
FILE_NAME = re.compile(r"\w[\w .-]{0,59}")

Report = Callable[[int, int], Awaitable[None]]


class Refused(Exception):
    """The request was wrong, and nothing was written."""


class Writer:
    def __init__(self, folder: Path, pause: float = 0) -> None:
        """`pause` is a wait after each chunk, to make the progress slow enough to watch."""
        self._folder = folder
        self._records = folder / ".writer"
        self._pause = pause

    async def write(self, name: str, content: str, request_id: str, report: Report) -> str:
        if not FILE_NAME.fullmatch(name):
            raise Refused(f"{name!r} is not a plain file name of up to 60 characters, such as report.md.")
        data = content.encode()
        receipt, digest = self._records / _digest(request_id.encode()), _digest(f"{name}/".encode() + data)
        async with self._lock():
            if not receipt.exists():
                await self._write_whole(self._folder / name, data, report)
                receipt.write_text(digest)
                return f"Wrote {len(data)} bytes to {name}."
            if receipt.read_text() != digest:
                raise Refused(f"The request id {request_id!r} was used for another write.")
            return f"This request has already written {name}."

    async def _write_whole(self, target: Path, data: bytes, report: Report) -> None:
        draft = self._records / "draft"
        try:
            with draft.open("wb") as file:
                for start in range(0, len(data), CHUNK_BYTES):
                    file.write(data[start : start + CHUNK_BYTES])
                    await report(file.tell(), len(data))
                    await asyncio.sleep(self._pause)
                file.flush()
                await asyncio.to_thread(os.fsync, file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    @asynccontextmanager
    async def _lock(self) -> AsyncIterator[None]:
        """Holds across processes, and ends with the one that took it."""
        self._records.mkdir(parents=True, exist_ok=True)
        with (self._records / "lock").open("w") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:  # a blocking wait could not be stopped
                    await asyncio.sleep(0.02)
            yield


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
