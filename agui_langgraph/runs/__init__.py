"""The task that owns a run: admission, waiting in line, stopping, backpressure and metrics.

Rules:

- A run has a task of its own. No response owns it, so a lost connection never cuts its clean-up short.
- A run's graph is cancelled at most once, and every wait after a stop has a bound.
- A thread is freed before its run's terminal event goes out, so a client can answer that event at once.

`runner.Runner` admits a request, claims its thread in the store, and hands it to a `lifecycle.Lifecycle`.
That waits for the thread, has the `source.RunSource` prepare a `base.BaseRun`, and sees the run to its end.
For a graph this is `run.Run`, which joins the thread's record, the translator and an `execution.Execution`.
`gate` and `callbacks` pause and stop the graph from inside, and `watchdog` stops one that takes too long.
`step_saver` stores what the run has shown before each of the graph's own writes.

Around a run: `metrics` measures it and `reports` hands the result to `on_run_end`. `following` reads a
thread's runs as they come. `conversations` reads, lists, renames and deletes threads.
"""
