"""The bounds on sizes, counts and times."""

from dataclasses import dataclass, fields

MB = 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Sizes in bytes and times in seconds. docs/reference.md explains each."""

    # Requests
    body_bytes: int = 32 * MB
    body_items: int = 10_000
    body_values: int = 250_000
    resent_bytes: int = 512 * MB
    upload_stall: float = 20
    upload_time: float = 300
    total_upload_bytes: int = 128 * MB
    id_length: int = 256
    # Runs
    concurrent_runs: int = 1000
    runs_per_caller: int = 50
    queued_runs: int = 10
    idle_time: float = 600
    total_time: float = 3600
    stop_time: float = 5
    drain_time: float = 15
    checkpointer_time: float = 15
    # Readers
    heartbeat: float = 3
    grace_period: float = 30
    reader_stall: float = 60
    backlog_bytes: int = MB // 2
    join_window: float = 0
    # Logs
    retention: float = 300
    log_bytes: int = 8 * MB
    total_log_bytes: int = 512 * MB

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            may_be_zero = limit.name in ("join_window", "grace_period", "retention", "drain_time")
            if not isinstance(value, int | float) or not (value > 0 or (value == 0 and may_be_zero)):
                raise ValueError(f"Limits.{limit.name} must be a positive number, not {value!r}.")
