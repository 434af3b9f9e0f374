"""Each run's events, kept for its readers in memory or in Redis.

Rules:

- A response only ever reads a `RunLog` in its own worker's memory. It never touches the run.
- An event is numbered and encoded once, however many read it.
- A thread has one run at a time. Others may wait in line behind it.
- Everything here is used only on the event loop, but for `Control.wait_in_thread`.

A run's log has three parts. `entries.PackedEntries` stores the encoded events. `run_log.RunLog` passes them
from the run to its readers, each of which is a `reader.Cursor`. `control.Control` goes the other way: it
tells the run to pause because a reader is behind, or to stop.

A log has a size limit. Past it, the oldest events are *trimmed*: the log's `floor` rises above them, and its
`base`, a snapshot of the messages and state, stands in for them. `catch_up` gives that to a late reader.

A `store.Store` says which run has a thread, finds logs by id, and tells each `feeds.Feed` of a thread's new
runs. `store.MemoryStore` does that for one worker, and `redis/` for several.
"""
