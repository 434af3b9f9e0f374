"""The task that owns a run, its log, and the stores that find logs."""
