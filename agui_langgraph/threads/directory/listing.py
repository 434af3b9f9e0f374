"""One caller's threads, newest activity first."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from langgraph.checkpoint.base import BaseCheckpointSaver

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.caller import Caller
from agui_langgraph.threads.directory.labels import Label, StoredLabel
from agui_langgraph.upstream.slots import Slots

Status = Literal["running", "waiting", "failed", "idle"]

# Workers that write at once may each add one more.
BUCKET_SIZE = 100


def status_at_rest(ending: Json, *, has_failed: bool = False) -> Status:
    """`ending` is a thread's history or a run's outcome, which name what is waited for alike."""
    if ending.get("interrupts") or ending.get("pendingToolCallIds"):
        return "waiting"
    return "failed" if has_failed else "idle"


class Position(NamedTuple):
    """A place in the list. The greater of two comes first."""

    bucket: int
    updated_microseconds: int
    row_name: str


@dataclass(frozen=True)
class Listed:
    thread_id: str
    label: Label
    status: Status
    position: Position


class Listing:
    def __init__(self, saver: BaseCheckpointSaver[Any], caller: Caller) -> None:
        self._saver = saver
        self._caller = caller
        # The 1 is the format's version. No client can name this key: each thread key that starts with
        # "agui:" has a second colon.
        self._key = f"agui:list.1/{quote(caller.id or '', safe='')}"
        self._head = Slots(saver, self._key, "head")

    async def touch(self, thread_id: str, label: Label, status: Status) -> Label:
        """Put the thread at the top of the list. Returns its label as it now is."""
        newest = await self._newest_bucket()
        bucket = (
            newest if newest is not None and newest == label.bucket else await self._bucket_with_room(newest)
        )
        row = {"threadId": thread_id, "updatedAt": time.time_ns() // 1000, "status": status}
        await self._bucket(bucket).set(_row_name(thread_id), row)
        # In this order, a crash between the writes leaves the thread listed exactly once.
        if bucket != label.bucket:
            await self._label(thread_id).set_bucket(bucket)
            await self.remove(thread_id, label)
        return Label(label.title, label.created_at, bucket)

    async def remove(self, thread_id: str, label: Label) -> None:
        if label.bucket is not None:
            await self._bucket(label.bucket).set(_row_name(thread_id), {})

    async def threads(self, after: Position | None = None) -> AsyncIterator[Listed]:
        """Reads no more than the caller takes: one bucket, and one label for each thread."""
        newest = await self._newest_bucket()
        if newest is None:
            return
        # A slow worker may have set the head back, after another had moved it on.
        while await self._bucket(newest + 1).read() is not None:
            newest += 1
        for bucket in range(min(newest, after.bucket) if after else newest, -1, -1):
            rows = await self._bucket(bucket).read() or {}
            placed = {Position(bucket, row["updatedAt"], name): row for name, row in rows.items() if row}
            for position in sorted(placed, reverse=True):
                if after and position >= after:
                    continue
                row = placed[position]
                label = await self._label(row["threadId"]).read()
                if label and label.bucket == bucket:
                    yield Listed(row["threadId"], label, row["status"], position)

    async def erase(self) -> None:
        await self._saver.adelete_thread(self._key)

    async def _newest_bucket(self) -> int | None:
        return (await self._head.read() or {}).get("newest")

    async def _bucket_with_room(self, newest: int | None) -> int:
        """The newest bucket, or a new one if that is full."""
        number = newest or 0
        while (rows := await self._bucket(number).read()) is not None and len(rows) >= BUCKET_SIZE:
            number += 1
        if rows is None:
            await self._bucket(number).create()
        if newest is None:
            await self._head.create()
        if number != newest:
            await self._head.set("newest", number)
        return number

    def _bucket(self, number: int) -> Slots:
        return Slots(self._saver, self._key, f"bucket{number}")

    def _label(self, thread_id: str) -> StoredLabel:
        return StoredLabel(self._saver, self._caller.thread_key(thread_id))


def _row_name(thread_id: str) -> str:
    """A hash, so that the row which is left behind by a deleted thread does not name it."""
    return blake2b(thread_id.encode(), digest_size=12).hexdigest()
