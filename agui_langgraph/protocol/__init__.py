"""AG-UI as data. This is the lowest layer: it knows nothing of a graph, a thread's storage or HTTP routes.

Rules:

- Events and messages are plain dicts in their wire form, with camelCase keys. `events.py` gives their types.
- An optional field is left out, never null. `jsonable.present` builds such dicts.
- Stored threads hold the ids that `ids.py` derives, so their shapes never change.
- The browser never sees an exception's own text, unless `format_error` returns it (`errors.py`).

`transcript.Transcript` applies events as a client does, so the server knows what each client has.
`snapshots.py` goes the other way, and makes the events that correct a client. `patches.py` does both for
state and props. `frame_limit.py` keeps a snapshot small enough for clients, and `limits.py` has the bounds
that a user can set.
"""
