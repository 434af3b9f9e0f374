"""Checkpointers that fail, and the pruning that only some of them have."""

import copy

from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver


class Link:
    """One worker's connection to a checkpointer. It goes down for good in place of a chosen write."""

    def __init__(self, saver):
        self.writes_left, self.is_down = None, False
        # The tool calls whose results reached the checkpointer.
        self.stored_results = set()
        self.saver = copy.copy(saver)
        for name in ("aget_tuple", "aput", "aput_writes"):
            setattr(self.saver, name, self._guarded(name, getattr(saver, name)))

    def fail_after(self, writes):
        self.writes_left = writes

    def restore(self):
        self.writes_left, self.is_down = None, False

    def _guarded(self, name, call):
        async def guarded(config, *arguments):
            if name != "aget_tuple" and self.writes_left is not None:
                self.is_down |= self.writes_left == 0
                self.writes_left -= 1
            if self.is_down:
                raise ConnectionError("The checkpointer is down.")
            result = await call(config, *arguments)
            for _, value in arguments[0] if name == "aput_writes" else ():
                results = [m for m in value if isinstance(m, ToolMessage)] if isinstance(value, list) else []
                self.stored_results.update(result.tool_call_id for result in results)
            return result

        return guarded


async def prune(saver, thread_id):
    """Keep only the latest checkpoint of each namespace, as `aprune` does."""
    if isinstance(saver, InMemorySaver):
        for namespace, checkpoints in saver.storage[thread_id].items():
            for checkpoint_id in sorted(checkpoints)[:-1]:
                del checkpoints[checkpoint_id]
                saver.writes.pop((thread_id, namespace, checkpoint_id), None)
    elif isinstance(saver, AsyncSqliteSaver):
        latest = "SELECT checkpoint_ns, max(checkpoint_id) FROM checkpoints WHERE thread_id = ?1 GROUP BY 1"
        for table in ("writes", "checkpoints"):
            where = f"thread_id = ?1 AND (checkpoint_ns, checkpoint_id) NOT IN ({latest})"
            await saver.conn.execute(f"DELETE FROM {table} WHERE {where}", (thread_id,))
        await saver.conn.commit()
    else:
        await saver.aprune([thread_id])
