"""A dialect lets one kind of client talk to a graph. It does no I/O of its own.

Every run is logged once, as AG-UI events. A dialect translates at the two ends:

1. `Dialect.read` turns the client's request body into a `RunAgentInput`.
2. `Dialect.writer` makes a `Writer` for each reader of the run, which turns log entries into the client's
   events. The HTTP layer frames them, and never looks inside.

A dialect lists its own routes in `Dialect.routes`. A route's handler gets an `Exchange`: the request, already
authenticated, with the few things that it may ask of the server.

Most clients can only add to what they show. Their writers extend `AppendOnlyWriter`, which turns snapshots
into ordinary events and closes whatever a broken run left open. `agui/`, `ai_sdk/` and `simple/` are built
in. The names below are all that a dialect of your own needs.

To *redraw* is to turn stored messages back into the events that would have shown them (`redraw.py`). That is
how a late reader, or a reloaded page, gets the reply so far through the same code as a live one.
"""

from agui_langgraph.dialects.append_only import AppendOnlyWriter
from agui_langgraph.dialects.base import Dialect, Exchange, Handler, Subscription
from agui_langgraph.dialects.events import AppendOnlyEvent
from agui_langgraph.dialects.fields import run_input

__all__ = [
    "AppendOnlyEvent",
    "AppendOnlyWriter",
    "Dialect",
    "Exchange",
    "Handler",
    "Subscription",
    "run_input",
]
