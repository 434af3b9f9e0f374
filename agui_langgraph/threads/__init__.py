"""A thread is a tree of turns, kept in the user's checkpointer. This package plans each run, and records it.

The rules:

- Turns are added and never deleted. An edit or a regenerate is a new branch.
- A turn is in storage before its graph starts, so a crash leaves a turn that can be read and retried.
- Only store.py touches the record, and only upstream/checkpoints.py edits the graph's own checkpoints.
- A request that is refused has stored nothing, and neither has a read.
- The record says what the user sees. The graph's state says what the model gets. When they part, the record
  keeps what the graph has dropped, and takes in what the graph has gained.

How a request goes through:

1. `Thread.load` reads the graph's latest checkpoint and the record. recovery.py adds what the record lacks,
   after a crash or a run that went round the adapter (outside.py), and version1.py reads the older format.
2. request.py reads the request, and intent.py looks up what it means in one table. writes.py tells the
   client's changes to the state from its echoes, by the digests of digests.py.
3. adding.py plans a new turn and continuing.py another run of the last one, on a `PlanDraft`. starting.py
   finds the checkpoint to start from, and repair.py closes what an earlier run left open. The result is
   a `Plan`.
4. runs/run.py runs the plan. commit.py, which is pure, makes the next version of the turn from the
   translator's result, with merge.py to settle it against the graph's messages.
5. updates.py makes the snapshots that the client needs at the start and at the end.

reading.py serves history, with its branches and pages.
"""
