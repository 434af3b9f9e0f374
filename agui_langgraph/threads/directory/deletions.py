"""Remembers that a thread was deleted, so that a tab which still shows it cannot bring it back.

The note is an empty checkpoint under a hash of the thread's key: it holds nothing of the thread or its owner.
"""

from hashlib import sha256
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from agui_langgraph.upstream.slots import Slots


class Deletion:
    def __init__(self, saver: BaseCheckpointSaver[Any], thread_key: str) -> None:
        # No client can name this key: each thread key that starts with "agui:" has a second colon.
        key = f"agui:deleted.1/{sha256(thread_key.encode()).hexdigest()}"
        self._note = Slots(saver, key, "agui_langgraph_deleted")

    async def is_noted(self) -> bool:
        return await self._note.read() is not None

    async def note(self) -> None:
        await self._note.create()
