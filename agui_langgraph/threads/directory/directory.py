"""Keeps labels, lists and deletion notes in step with what happens to threads."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.caller import Caller
from agui_langgraph.threads import store
from agui_langgraph.threads.directory import titles
from agui_langgraph.threads.directory.deletions import Deletion
from agui_langgraph.threads.directory.labels import Label, StoredLabel
from agui_langgraph.threads.directory.listing import Listed, Listing, Position, Status
from agui_langgraph.upstream.checkpoints import address, thread_keys


class Directory:
    def __init__(self, saver: BaseCheckpointSaver[Any], *, single_user: bool) -> None:
        self._saver = saver
        self._single_user = single_user
        # By caller id, the threads that were there when the checkpointer was searched.
        self._found: dict[str | None, list[str]] | None = None
        self._searching = asyncio.Lock()

    def lists(self, caller: Caller) -> bool:
        """Callers without an id would all share one list, and see each other's threads."""
        return caller.id is not None or self._single_user

    async def label(self, caller: Caller, thread_id: str) -> Label | None:
        return await self._label(caller, thread_id).read()

    async def add(self, caller: Caller, thread_id: str, first_message: Json | None, status: Status) -> Label:
        """Label and list a thread that has neither yet."""
        title = titles.from_text(text_of((first_message or {}).get("content")))
        label = await self._label(caller, thread_id).create(title, time.time())
        return await self.touch(caller, thread_id, label, status)

    async def touch(self, caller: Caller, thread_id: str, label: Label, status: Status) -> Label:
        return (
            await Listing(self._saver, caller).touch(thread_id, label, status)
            if self.lists(caller)
            else label
        )

    async def rename(self, caller: Caller, thread_id: str, title: str) -> None:
        await self._label(caller, thread_id).set_title(title)

    def threads(self, caller: Caller, after: Position | None = None) -> AsyncIterator[Listed]:
        return Listing(self._saver, caller).threads(after)

    async def is_deleted(self, caller: Caller, thread_id: str) -> bool:
        """False again once a new conversation has taken the thread's id."""
        is_noted = await self._deletion(caller, thread_id).is_noted()
        return is_noted and not await self.has_checkpoints(caller, thread_id)

    async def erase(self, caller: Caller, thread_id: str) -> None:
        """Each step is safe to repeat, and the thread stays listed until nothing else is left of it."""
        key, label = caller.thread_key(thread_id), await self.label(caller, thread_id)
        # No note for an id that was never used, or anyone could fill the database with them.
        if label or await self.has_checkpoints(caller, thread_id):
            await self._deletion(caller, thread_id).note()
        await self._saver.adelete_thread(key)
        if label:
            await Listing(self._saver, caller).remove(thread_id, label)

    async def erase_list(self, caller: Caller) -> None:
        await Listing(self._saver, caller).erase()

    async def stored(self) -> list[tuple[Caller, str]]:
        """Search the whole checkpointer for threads. Returns each one's caller and id."""
        owned = filter(None, map(Caller.address_of, sorted(await thread_keys(self._saver))))
        return [(Caller(caller_id or None), thread_id) for caller_id, thread_id in owned]

    async def unlisted(self, caller: Caller) -> list[str]:
        """The caller's threads that are not on the list, such as those that 0.1.0 served.

        The search is costly and any caller can ask for it, so a worker makes it once.
        """
        async with self._searching:
            if self._found is None:
                by_caller: dict[str | None, list[str]] = {}
                for owner, thread_id in await self.stored():
                    by_caller.setdefault(owner.id, []).append(thread_id)
                self._found = by_caller
        return [each for each in self._found.get(caller.id, ()) if await self._is_callers(caller, each)]

    async def _is_callers(self, caller: Caller, thread_id: str) -> bool:
        """A key with no caller's id in it may belong to a program that only shares the database."""
        key = caller.thread_key(thread_id)
        for namespace in [""] if caller.id else [store.NAMESPACE, f"{store.NAMESPACE}.0"]:
            if await self._saver.aget_tuple(address(key, namespace)):
                return True
        return False

    async def has_checkpoints(self, caller: Caller, thread_id: str) -> bool:
        return await self._saver.aget_tuple(address(caller.thread_key(thread_id))) is not None

    def _label(self, caller: Caller, thread_id: str) -> StoredLabel:
        return StoredLabel(self._saver, caller.thread_key(thread_id))

    def _deletion(self, caller: Caller, thread_id: str) -> Deletion:
        return Deletion(self._saver, caller.thread_key(thread_id))
