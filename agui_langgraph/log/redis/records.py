"""What is stored in Redis, and under which keys. Every key has an expiry.

thread:HASH    the header of the thread's active run. This is the lease on the thread
request:HASH   the header of the run that a request began
run:HASH       the header of the latest run with an id
state:LOG      a run's phase, and the last event that is written. It expires if its worker dies
log:LOG        a stream of batches of events, each under its last number, and the latest base
inbox:WORKER   a stream of requests to the worker that owns a run
queue:HASH     the runs that wait for a thread: by request key, "TICKET EXPIRY HEADER"
index:HASH     the keys of a thread's runs, scored by their expiry, so that they can be deleted
deleted:HASH   says that a thread was deleted, for as long as any copy of its logs could last
notices        a stream that every worker reads: a run has started, a thread is freed or deleted

Workers of 0.1.0 ignore the last four, so those need no version of their own.
"""

import hashlib
import sys
from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel
from pydantic_core import from_json

from agui_langgraph.log.entries import Entry, RunInfo
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import encode

VERSION = 1

# A stream entry: its id and its fields.
Record = tuple[bytes, dict[bytes, bytes]]


class Phase(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    STOPPING = "stopping"
    # The thread is free. The last events may still be on their way.
    RELEASED = "released"


class Header(BaseModel):
    """Names a run's log and the worker that owns it. `version` is the format of all that run's keys."""

    version: int = VERSION
    log_id: str
    owner: str
    info: RunInfo

    @classmethod
    def parse(cls, stored: bytes) -> "Header":
        fields = from_json(stored)
        if fields["version"] > VERSION:
            message = (
                f"The run is stored in format {fields['version']}, and this worker reads up to {VERSION}. "
                "Upgrade agui-langgraph on it."
            )
            raise RequestError(503, "store_version", message)
        return cls.model_validate(fields)


class Audience(BaseModel):
    """What a replica tells the owner about its clients."""

    replica_id: str
    clients: int
    # How many clients have ever connected through it.
    attachments: int
    # The last event that the slowest has.
    seq: int


class InboxMessage(BaseModel):
    """What one worker tells the owner of a run. An empty one only wakes the worker up."""

    log_id: str = ""
    cancel: bool = False
    audience: Audience | None = None


@dataclass(frozen=True)
class Keys:
    prefix: str

    def thread(self, thread_key: str) -> str:
        return self._hashed("thread", thread_key)

    def request(self, info: RunInfo) -> str:
        return self._hashed("request", info.thread_key, info.fingerprint)

    def run(self, thread_key: str, run_id: str) -> str:
        return self._hashed("run", thread_key, run_id)

    def state(self, log_id: str) -> str:
        return f"{self.prefix}:state:{log_id}"

    def log(self, log_id: str) -> str:
        return f"{self.prefix}:log:{log_id}"

    def inbox(self, worker_id: str) -> str:
        return f"{self.prefix}:inbox:{worker_id}"

    def queue(self, thread_key: str) -> str:
        return self._hashed("queue", thread_key)

    def index(self, thread_key: str) -> str:
        return self._hashed("index", thread_key)

    def deleted(self, thread_key: str) -> str:
        return self._hashed("deleted", thread_key)

    def notices(self) -> str:
        return f"{self.prefix}:notices"

    def _hashed(self, kind: str, *ids: str) -> str:
        return f"{self.prefix}:{kind}:{hashlib.sha256(encode(ids)).hexdigest()}"


def pack(entries: list[Entry]) -> bytes:
    return b"\n".join([b"%b %b" % (entry.type.encode(), entry.json) for entry in entries])


def unpack(events: bytes) -> list[tuple[str, bytes]]:
    lines = (line.partition(b" ") for line in events.split(b"\n"))
    return [(sys.intern(kind.decode()), json) for kind, _, json in lines]


def position(record_id: bytes) -> tuple[int, ...]:
    return tuple(map(int, record_id.split(b"-")))


def milliseconds(seconds: float) -> int:
    # Redis takes neither fractions nor infinity.
    return round(min(seconds, 1e9) * 1000)
