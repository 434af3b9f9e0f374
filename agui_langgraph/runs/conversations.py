"""What a caller can do with threads besides running them: read, list, rename and delete.

Each needs both what is stored and what is running now, which is why they are here and not in `threads/`.
"""

import asyncio
import re
from typing import Any

from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import RequestError, thread_deleted
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller
from agui_langgraph.threads.directory import titles
from agui_langgraph.threads.directory.directory import Directory
from agui_langgraph.threads.directory.labels import Label
from agui_langgraph.threads.directory.listing import Listed, Position, Status, status_at_rest
from agui_langgraph.threads.turn import timestamp

PAGE_SIZE = 20
LARGEST_PAGE = 200

_MOST_READS = 20
_REREAD_SECONDS = 0.05
_CURSOR = re.compile(r"([0-9]{1,9})\.([0-9]{1,20})\.([0-9a-f]{1,32})")


class Conversations:
    def __init__(self, runner: Runner, directory: Directory | None = None) -> None:
        """There is no `directory` without a checkpointer."""
        self._runner = runner
        self._source = runner.source
        self._directory = directory

    @property
    def are_stored(self) -> bool:
        return self._directory is not None

    def can_list(self, caller: Caller) -> bool:
        return bool(self._directory and self._directory.lists(caller))

    async def read(self, caller: Caller, thread_id: str, **page: Any) -> Json:
        self._runner.check_ids(threadId=thread_id)
        log, thread = await self._read_with_its_run(caller, thread_id, present(**page))
        if log and log.base and not page.get("branch"):
            # The thread as the run began, so that the run's events add up to the rest.
            began = log.base.view()
            thread |= {"state": began["state"], "interrupts": []}
            if not self.are_stored:
                thread["messages"] = began["messages"]
        about = {"threadId": thread_id, "activeRun": log and {"runId": log.info.run_id}}
        if directory := self._directory:
            label = await directory.label(caller, thread_id)
            if not (label or log or thread["messages"]) and await directory.is_deleted(caller, thread_id):
                raise thread_deleted()
            if not (label or log) and thread["messages"] and directory.lists(caller):
                is_whole = not (page.get("branch") or page.get("cursor") or "next" in thread)
                label = await self._add_to_list(directory, caller, thread_id, thread if is_whole else None)
            about |= present(title=label and label.title)
        return about | thread

    async def page(self, caller: Caller, *, limit: int | None = None, cursor: str | None = None) -> Json:
        directory, limit = self._directory_of(caller), PAGE_SIZE if limit is None else limit
        if not 0 < limit <= LARGEST_PAGE:
            raise RequestError.bad_field("limit", f"must be 1 to {LARGEST_PAGE}.")
        page: list[Listed] = []
        following = None
        async for listed in directory.threads(caller, _position(cursor) if cursor else None):
            if len(page) == limit:
                following = ".".join(map(str, page[-1].position))
                break
            page.append(listed)
        return {"threads": [await self._summary(caller, listed) for listed in page], "next": following}

    async def rename(self, caller: Caller, thread_id: str, title: object) -> Json:
        self._runner.check_ids(threadId=thread_id)
        directory, line = self._needed_directory(), titles.checked(title)
        if not (
            await directory.label(caller, thread_id) or await self._add_to_list(directory, caller, thread_id)
        ):
            if await directory.is_deleted(caller, thread_id):
                raise thread_deleted()
            raise RequestError(404, "unknown_thread", "There is no such thread.", field="threadId")
        await directory.rename(caller, thread_id, line)
        await self._undo_if_deleted(directory, caller, thread_id)
        return {"threadId": thread_id, "title": line}

    async def delete(self, caller: Caller, thread_id: str) -> None:
        async def erase() -> None:
            if self._directory:
                await self._directory.erase(caller, thread_id)
            self._source.forget(caller, thread_id)

        await self._runner.delete_thread(caller, thread_id, erase)

    async def delete_all(self, caller: Caller) -> int:
        """Returns how many threads there were."""
        directory, count = self._directory_of(caller), 0
        # A thread that is used meanwhile moves to a part of the list that was passed, so look again.
        while thread_ids := [listed.thread_id async for listed in directory.threads(caller)]:
            for thread_id in thread_ids:
                await self.delete(caller, thread_id)
            count += len(thread_ids)
        await directory.erase_list(caller)
        unlisted = await directory.unlisted(caller)
        for thread_id in unlisted:
            await self.delete(caller, thread_id)
        return count + len(unlisted)

    async def list_stored(self) -> int:
        """Put every stored thread on its caller's list. Returns how many were missing."""
        directory, count = self._needed_directory(), 0
        for caller, thread_id in await directory.stored():
            if directory.lists(caller) and not await directory.label(caller, thread_id):
                count += await self._add_to_list(directory, caller, thread_id) is not None
        return count

    async def _read_with_its_run(
        self, caller: Caller, thread_id: str, page: Json
    ) -> tuple[RunLog | None, Json]:
        """The active run, and the stored thread as it was when that run began.

        The two are read one after the other. If a run was being planned, began or ended in between, the
        thread would lack its new message or seem to have crashed, so it is read again.
        """
        store, key = self._runner.store, caller.thread_key(thread_id)
        for _ in range(_MOST_READS):
            log = await store.active(key)
            run_id, is_planned = (log.info.run_id, log.has_begun) if log else (None, True)
            thread = await self._source.read(caller, thread_id, **present(running=run_id), **page)
            now = await store.active(key)
            if is_planned and run_id == (now and now.info.run_id):
                break
            await asyncio.sleep(_REREAD_SECONDS)
        return log, thread

    async def _add_to_list(
        self, directory: Directory, caller: Caller, thread_id: str, thread: Json | None = None
    ) -> Label | None:
        """List a thread that 0.1.0 or plain LangGraph made. None if there is no such thread.

        `thread` is its whole history, if that has been read already.
        """
        thread = thread or await self._source.read(caller, thread_id)
        if not thread["messages"]:
            return None
        first = next((message for message in thread["messages"] if message["role"] == "user"), None)
        label = await directory.add(caller, thread_id, first, _status(thread))
        await self._undo_if_deleted(directory, caller, thread_id)
        return label

    async def _undo_if_deleted(self, directory: Directory, caller: Caller, thread_id: str) -> None:
        """A label is written without holding the thread, so another request may have deleted it meanwhile."""
        if await directory.is_deleted(caller, thread_id):
            await self.delete(caller, thread_id)
            raise thread_deleted()

    async def _summary(self, caller: Caller, listed: Listed) -> Json:
        status = listed.status
        if status == "running" and not await self._runner.store.active(caller.thread_key(listed.thread_id)):
            # Either the run has ended since the list was read, or its worker died.
            status = _status(await self._source.read(caller, listed.thread_id, limit=1))
        return {
            "threadId": listed.thread_id,
            "title": listed.label.title,
            "createdAt": timestamp(listed.label.created_at),
            "updatedAt": timestamp(listed.position.updated_microseconds / 1e6),
            "status": status,
        }

    def _needed_directory(self) -> Directory:
        if self._directory is None:
            message = "The server keeps no threads. Give the graph a checkpointer."
            raise RequestError(409, "checkpointer_required", message)
        return self._directory

    def _directory_of(self, caller: Caller) -> Directory:
        if caller.id is None and not self._runner.settings.single_user:
            message = (
                "Without a signed-in caller, the list would show everyone's threads. "
                "Set authenticate, or single_user if only one person can reach the server."
            )
            raise RequestError(403, "listing_needs_authentication", message)
        return self._needed_directory()


def _status(thread: Json) -> Status:
    return status_at_rest(thread, has_failed=thread.get("outcome", {}).get("type") == "error")


def _position(cursor: str) -> Position:
    if not (match := _CURSOR.fullmatch(cursor)):
        raise RequestError.bad_field("cursor", "must be the `next` of a page.")
    return Position(int(match[1]), int(match[2]), match[3])
