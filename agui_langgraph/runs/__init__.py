"""The task that owns a run: admission, cancellation, backpressure and metrics."""
