"""What a run's log holds."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from pydantic_core import from_json

from agui_langgraph.jsonable import Json, encode, present

TERMINAL = ("RUN_FINISHED", "RUN_ERROR")


@dataclass(frozen=True)
class RunInfo:
    thread_key: str
    thread_id: str
    run_id: str
    # A digest of the request, to know a repeat.
    fingerprint: str = ""
    protocol_version: str | None = None
    resumable: bool = False

    def started(self) -> Json:
        """The run's first event."""
        version = self.protocol_version and "1.0"
        return present(
            type="RUN_STARTED", threadId=self.thread_id, runId=self.run_id, protocolVersion=version
        )


class Entry(NamedTuple):
    # 0 for an error that is one reader's own, and no part of the run.
    seq: int
    type: str
    json: bytes
    # The log's size up to and including this entry, trimmed entries too.
    offset: int = 0


class Base(NamedTuple):
    """The run as it stood after event `seq`: JSON with `messages`, `state` and the `begun` events."""

    seq: int
    json: bytes

    def view(self) -> Json:
        view: Json = from_json(self.json)
        return view


def stamped(event: Json) -> bytes:
    return encode({**event, "timestamp": time.time_ns() // 1_000_000})
