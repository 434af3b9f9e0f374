"""What any run does for its log, whether a graph or a recording is behind it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import run_error, shutting_down
from agui_langgraph.protocol.events import Event, RunError, Terminal
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.runs.watchdog import Watchdog

# Each reason to stop that is an error: its message, and whether to try again.
_STOPS = {
    "idle_timeout": ("The run sent nothing for longer than Limits.idle_time.", True),
    "total_timeout": ("The run took longer than Limits.total_time.", False),
    "shutdown": (str(shutting_down()), True),
    "store_unavailable": ("The run's events could not be stored.", True),
}


def stop_error(reason: str | None) -> RunError | None:
    """The terminal event of a run that was stopped for this reason. None if it was only cancelled."""
    if reason not in _STOPS:
        return None
    message, retryable = _STOPS[reason]
    return run_error(reason, message, retryable=retryable)


class BaseRun(ABC):
    def __init__(self, log: RunLog, view: Transcript) -> None:
        # The transcript and state as the client has them.
        self.view = view
        self._log = log
        self._watchdog = Watchdog(log.control, log.limits)

    def begin(self) -> None:
        self._log.begin(self.view)
        for event in self._corrections():
            self._log.append(event)

    async def finish(self) -> Terminal:
        """Log the events, and return the terminal one."""
        with self._watchdog:
            return await self._produce()

    @abstractmethod
    def _corrections(self) -> Iterable[Event]:
        """The events that bring the client's messages and state in line with `view` as the run begins."""

    @abstractmethod
    async def _produce(self) -> Terminal:
        """Append the run's events to the log, and return the terminal one without appending it."""
