"""What the list shows of a thread beyond its times and status. It is stored inside the thread."""

from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.upstream.slots import Slots

VERSION = 1
NAMESPACE = "agui_langgraph_label"


@dataclass(frozen=True)
class Label:
    title: str
    # Seconds since the Unix epoch.
    created_at: float
    # The bucket of the caller's list that has the thread's row. A row in any other is out of date.
    bucket: int | None = None


class StoredLabel:
    """Each field has a slot of its own, so a rename during a run is not overwritten by that run."""

    def __init__(self, saver: BaseCheckpointSaver[Any], thread_key: str) -> None:
        self._slots = Slots(saver, thread_key, NAMESPACE)

    async def read(self) -> Label | None:
        slots = await self._slots.read() or {}
        if (first := slots.get("first")) is None:
            return None
        if first["version"] != VERSION:
            message = f"The thread's label is in format {first['version']}. Upgrade agui-langgraph."
            raise RequestError(500, "thread_format", message)
        return Label(slots.get("title", first["title"]), first["createdAt"], slots.get("bucket"))

    async def create(self, title: str, created_at: float) -> Label:
        await self._slots.create()
        await self._slots.set("first", {"version": VERSION, "title": title, "createdAt": created_at})
        return Label(title, created_at)

    async def set_title(self, title: str) -> None:
        await self._slots.set("title", title)

    async def set_bucket(self, bucket: int) -> None:
        await self._slots.set("bucket", bucket)
