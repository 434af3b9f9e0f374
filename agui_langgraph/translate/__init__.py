"""From the events of `astream_events(version="v2")` to AG-UI events.

Rules: everything here is synchronous, does no I/O and sets no timer of its own. `Translator` is the only way
in. It starts from plain values, changes none of them, and hands back a frozen `RunResult`. Nothing reaches
the client unless a part here chose to send it.

How it works: LangChain reports a tree of runs, which `scopes` mirrors, working out for each run its agent and
whether it is hidden. `translator` passes each event to the part that it concerns:

- `model_calls` and `replies` stream a model call as one message. `calls` follows its tool calls to their
  results, and `edits` notices when the user changed a call before approving it.
- `returned` shows the messages that nodes return and no model streamed. `repeats` tells those from copies
  of what is on screen. `final_reply` shows an output key, and `answers` the user's answer to an interrupt.
- `steps` reports nodes and nested graphs. `root_stream` reads the graph's own reports of each step:
  `root_messages` finds what is new in them, and `state` sends the visible keys.
- `ui_changes` applies `ui` calls to `components`, and `drawing` previews those that a model draws.
- `staying` decides which replies stay in the conversation. `attempts` finds the work that a retry replaces,
  and `drafts` does so across the runs of a turn. `rollback` takes any of it back.
- `inner` marks the replies that are on screen but not for the model to read.

All of them send through `output`, which folds each event into a view of what the client now has.
"""
