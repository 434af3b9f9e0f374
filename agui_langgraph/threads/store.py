"""The only module that reads and writes the record, which is a log of changes to turns.

The log is kept in pages. A page is an empty checkpoint in a namespace of its own within the user's thread,
and each entry is one of that checkpoint's pending writes. That needs nothing but the checkpointer, and:

- appending writes only the new entry, and two workers that append at once both succeed;
- pruning and shallow savers keep each namespace's latest checkpoint with its writes, so they keep it all;
- `adelete_thread` removes it, and the graph's own history does not list it.

Each worker caches the trees that it has read, and then reads only a thread's last pages.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from pydantic_core import from_json

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, encode
from agui_langgraph.threads import changes
from agui_langgraph.threads.cache import Cache
from agui_langgraph.threads.tree import Tree
from agui_langgraph.threads.turn import Turn
from agui_langgraph.upstream.checkpoints import Saver, address, put_empty

VERSION = 2
NAMESPACE = "agui_langgraph"
# Below any real checkpoint's id, since the Redis saver lists every namespace together, newest first.
_PAGE_ID = "00000000-0000-6000-8000-000000000000"
_PAGE_ENTRIES = 32
_PAGE_BYTES = 256_000
# A larger entry is split, since a document in MongoDB holds 16 MB.
_PART_BYTES = 4_000_000
# Until a page has this many entries, a worker that has not seen it yet may still write to the one before.
_SETTLED_ENTRIES = 6
_CACHE_BYTES = 32_000_000


@dataclass(frozen=True)
class _Page:
    number: int
    exists: bool = False
    entry_ids: frozenset[str] = frozenset()
    turn_ids: frozenset[str] = frozenset()
    size: int = 0

    @property
    def is_full(self) -> bool:
        return len(self.entry_ids) >= _PAGE_ENTRIES or self.size >= _PAGE_BYTES


@dataclass(frozen=True)
class Record:
    """A thread's log as it was read."""

    tree: Tree = field(default_factory=Tree)
    # The turn that a run opened last, as it was at that moment.
    opened: Turn | None = None
    # The time of the latest entry.
    clock: int = 0
    size: int = 0
    # The page to append to, after the one before it.
    pages: tuple[_Page, ...] = (_Page(0),)


@dataclass(frozen=True)
class _Entry:
    id: str
    page: int
    data: bytes


def newer_format(version: Any) -> RequestError:
    message = f"The thread is in format {version}, and this server reads {VERSION}. Upgrade agui-langgraph."
    return RequestError(500, "thread_format", message)


class RecordStore:
    """The records in one checkpointer."""

    def __init__(self, saver: Saver) -> None:
        self._saver = saver
        self._cache: Cache[Record] = Cache(_CACHE_BYTES)
        # For each thread, the ending of a run that the checkpointer was down for.
        self._unsent: dict[str, _Entry] = {}

    async def load(self, key: str) -> Record:
        if entry := self._unsent.get(key):
            # The thread may have been deleted meanwhile.
            if await self._saver.aget_tuple(_page_address(key, entry.page)):
                await self._write(key, entry)
            self._unsent.pop(key, None)
        cached = self._cache.get(key)
        record = (cached and await self._refresh(key, cached)) or await self._refresh(key, Record())
        assert record
        self._cache.put(key, record, record.size)
        return record

    async def append(
        self, key: str, record: Record, changed: Sequence[Json], *, opens: bool = False, closes: bool = False
    ) -> Record:
        """Store these changes, all or none. Returns the record to append the next ones to.

        If an entry that `closes` a run cannot be stored, this worker tries again at its next `load`.
        """
        page, at = record.pages[-1], max(time.time_ns(), record.clock + 1)
        if not page.exists:
            await put_empty(self._saver, key, f"{NAMESPACE}.{page.number}", _PAGE_ID)
        data = encode({"version": VERSION, "at": at, "opens": opens, "changes": changed})
        entry = _Entry(str(uuid4()), page.number, data)
        try:
            await self._write(key, entry)
        except BaseException:
            if closes:
                self._unsent[key] = entry
            raise
        return replace(record, clock=at, pages=(replace(page, exists=True),))

    def forget(self, key: str) -> None:
        self._unsent.pop(key, None)
        self._cache.drop(key)

    async def _write(self, key: str, entry: _Entry) -> None:
        starts = range(0, len(entry.data), _PART_BYTES)
        parts = [(f"{n}/{len(starts)}", entry.data[at : at + _PART_BYTES]) for n, at in enumerate(starts)]
        await self._saver.aput_writes(_page_address(key, entry.page), parts, entry.id)

    async def _refresh(self, key: str, record: Record) -> Record | None:
        """The record with the entries that it lacks. None if the log is not the one that it was read from."""
        known = {page.number: page for page in record.pages}
        first, last = record.pages[0], record.pages[-1]
        is_running = any(record.tree.turns[turn_id].unclosed for turn_id in first.turn_ids)
        number = first.number if is_running or len(last.entry_ids) < _SETTLED_ENTRIES else last.number
        entries: list[Json] = []
        size = record.size
        while True:
            old = known.get(number) or _Page(number)
            if not (read := await self._read_page(key, old)):
                return None
            known[number], new = read
            entries += new
            size += known[number].size - old.size
            if not known[number].is_full:
                break
            number += 1
        pages = tuple(known[n] for n in (number - 1, number) if n in known)
        return _with_entries(replace(record, size=size, pages=pages), entries)

    async def _read_page(self, key: str, known: _Page) -> tuple[_Page, list[Json]] | None:
        saved = await self._saver.aget_tuple(_page_address(key, known.number))
        parts: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
        for entry_id, part, data in (saved and saved.pending_writes) or ():
            parts[entry_id][part] = data
        if not known.entry_ids <= parts.keys():
            return None
        whole = {key: data for key in parts.keys() - known.entry_ids if (data := _joined(parts[key]))}
        entries = [from_json(data) for data in whole.values()]
        if newer := [entry["version"] for entry in entries if entry["version"] != VERSION]:
            raise newer_format(newer[0])
        page = _Page(
            known.number,
            saved is not None,
            known.entry_ids.union(whole),
            known.turn_ids.union(change["id"] for entry in entries for change in entry["changes"]),
            known.size + sum(map(len, whole.values())),
        )
        return page, entries


def _page_address(key: str, number: int) -> RunnableConfig:
    return address(key, f"{NAMESPACE}.{number}", _PAGE_ID)


def _joined(parts: dict[str, bytes]) -> bytes | None:
    """None for an entry that is not all there, because its writer is not done or was killed."""
    count = int(next(iter(parts)).partition("/")[2])
    return b"".join(parts[f"{n}/{count}"] for n in range(count)) if len(parts) == count else None


def _with_entries(record: Record, entries: list[Json]) -> Record:
    if not entries:
        return record
    turns, opened, clock = record.tree.turns, record.opened, record.clock
    changed: dict[str, Turn] = {}
    for entry in sorted(entries, key=lambda entry: entry["at"]):
        clock = max(clock, entry["at"])
        for change in entry["changes"]:
            turn = changes.apply(changed.get(change["id"]) or turns.get(change["id"]), change, entry["at"])
            if turn.parent not in changed and turn.parent not in turns:
                # A checkpointer with a time to live has let the start of the thread expire.
                turn = replace(turn, parent=None)
            changed[turn.id] = turn
            opened = turn if entry["opens"] else opened
    return replace(record, tree=record.tree.with_turns(changed.values()), opened=opened, clock=clock)
