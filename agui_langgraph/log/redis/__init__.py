"""Runs shared between workers through Redis.

Rules:

- The worker that starts a run owns it. Its own clients read its log in memory, and never wait for Redis.
- A thread is held by a lease. A run whose lease cannot be renewed stops before another could take the thread.
- Every key expires, and every command may be repeated, since its answer can get lost.

The owner's `mirror.Mirror` copies the log to Redis and renews the lease. On any other worker that has readers
for the run, a `replica.Replica` copies it back, and tells the owner how many they are and how far they have
come. `worker.Worker` drives both in the background, and `link.Link` sends their commands in batches.
`records` has the keys and formats, `scripts` the atomic steps, and `server` finds Redis after a failover.
"""
