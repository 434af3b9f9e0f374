"""The bounds on sizes, counts and times."""

from dataclasses import dataclass, fields

MB = 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Sizes in bytes and times in seconds. docs/limits.md explains each."""

    body_bytes: int = 32 * MB
    id_length: int = 256
    concurrent_runs: int = 1000
    idle_time: float = 600
    total_time: float = 3600
    stop_time: float = 5
    heartbeat: float = 3
    grace_period: float = 30
    reader_stall: float = 60
    backlog_bytes: int = MB // 2
    join_window: float = 0
    retention: float = 300
    log_bytes: int = 8 * MB
    total_log_bytes: int = 512 * MB

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            may_be_zero = limit.name in ("join_window", "grace_period", "retention")
            if not isinstance(value, int | float) or not (value > 0 or (value == 0 and may_be_zero)):
                raise ValueError(f"Limits.{limit.name} must be a positive number, not {value!r}.")
