"""One run of a graph for one turn: it joins the graph's execution, the translator and the thread."""

from collections.abc import Iterator

from ag_ui.core import RunAgentInput

from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.result import Presentation
from agui_langgraph.protocol.snapshots import correction, differs
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.runs import ending
from agui_langgraph.runs.base import BaseRun
from agui_langgraph.runs.execution import Execution, Invocation
from agui_langgraph.runs.reply_marks import ReplyMarks
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads.plan import plan_turn
from agui_langgraph.threads.thread import Thread
from agui_langgraph.threads.turn import Turn
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.translator import Translator


async def prepare_run(served: ServedGraph, request: RunAgentInput, caller: Caller, log: RunLog) -> "Run":
    return Run(await plan_turn(Thread(served, caller, request.thread_id), request), caller, log)


class Run(BaseRun):
    def __init__(self, turn: Turn, caller: Caller, log: RunLog) -> None:
        super().__init__(log, Transcript(turn.shown, turn.state))
        self._turn = turn
        self._caller = caller
        thread = turn.thread
        journal = thread.journal
        earlier = Presentation(
            aliases=journal.aliases,
            hidden=frozenset(journal.hidden),
            reworded=journal.reworded,
            unsaved=tuple(journal.unsaved),
        )
        self._output = Output(self.view, earlier, thread.reporter, log.append)
        self._output.handled.update(str(message.id) for message in turn.given)
        self._marker = ReplyMarks(turn.given)
        self._translator = Translator(thread.served, self._output, self._marker.mark_for)
        self._execution = Execution(thread.served, log, self._watchdog, self._marker)

    def _corrections(self) -> Iterator[Json]:
        turn = self._turn
        if differs(turn.sent, turn.shown):
            yield from correction(turn.sent, turn.shown, turn.thread.transcript)
        held, visible = turn.request.state, turn.thread.served.visible
        if visible and (
            not isinstance(held, dict) or {key: held[key] for key in visible if key in held} != turn.state
        ):
            yield {"type": "STATE_SNAPSHOT", "snapshot": turn.state}

    async def _produce(self) -> Json:
        turn = self._turn
        try:
            if not turn.runs:
                return ending.at_rest(turn, turn.base, turn.shown)
            error = await self._execution.run(self._invocation(), self._translator.feed)
            return await ending.Ending(turn, self._translator, self._output, self._log, error).conclude()
        except Exception as error:
            return ending.failure(error, turn.thread.reporter)

    def _invocation(self) -> Invocation:
        turn = self._turn
        return Invocation(
            request=turn.request,
            input=turn.input,
            config=turn.thread.config(turn.base.id if turn.forks else None),
            context=self._caller.context,
            action=turn.action,
            must_store_input=turn.has_input and turn.thread.served.checkpointer is not None,
        )

    def _stop(self) -> None:
        self._execution.stop()
