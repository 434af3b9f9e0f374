"""Everything that touches HTTP. It knows no dialect's events, and decides nothing about a run or a thread.

A request goes through these, in order:

1. `app.py` has the table of routes. Each dialect adds its own.
2. `exchange.Gateway` finds out who is calling, with `request.py`, and turns a refusal into a response.
3. `body.py` reads the body within the `Limits`. It refuses before the costly work: `scanner.py` counts a
   large body's values as it arrives, and `shape.py` counts its messages before they are validated.
4. `exchange.HttpExchange` is what a dialect's route gets, to start or rejoin a run. `endpoints.py` has the
   other routes.
5. `response.py` reads the run's log through the dialect's writer, and `framing.py` makes SSE or NDJSON of
   that.

A refusal is a `RequestError`, raised anywhere before the response begins.

`capabilities.py` and `playground.py` serve one feature each. `shutdown.py` lets runs finish when the server
exits.
"""
