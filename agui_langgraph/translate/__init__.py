"""From `astream_events(version="v2")` to AG-UI events. Synchronous, with no I/O."""
