"""What any run does for its log, whether a graph or a recording is behind it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.frame_limit import within_frame_limit
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.runs.watchdog import Watchdog


class BaseRun(ABC):
    def __init__(self, log: RunLog, view: Transcript) -> None:
        # The transcript and state as the client has them.
        self.view = view
        self._log = log
        self._watchdog = Watchdog(log)
        log.view, log.on_stop, log.on_audience = self._as_it_stands, self._stop, self._watchdog.check_audience

    def begin(self) -> None:
        self._log.rebase()
        for event in (self._log.info.started(), *self._corrections()):
            self._log.append(event)

    async def finish(self) -> Json:
        """Log the events, and return the terminal one."""
        try:
            return await self._produce()
        finally:
            self._watchdog.close()
            self._log.detach()

    @abstractmethod
    def _corrections(self) -> Iterable[Json]:
        """The events that give the client what the view starts with."""

    @abstractmethod
    async def _produce(self) -> Json: ...

    @abstractmethod
    def _stop(self) -> None: ...

    def _as_it_stands(self) -> Json:
        view = self.view
        return {"messages": within_frame_limit(view.messages()), "state": view.state, "begun": view.begun()}
