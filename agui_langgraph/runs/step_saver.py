"""Adds to a running turn in storage as its steps finish, so that a killed process loses only the last."""

import asyncio
from collections.abc import Callable

from agui_langgraph.protocol.errors import logger
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads.commit import progress
from agui_langgraph.threads.plan import Plan
from agui_langgraph.threads.turn import Turn, timestamp
from agui_langgraph.translate.translator import Translator


class StepSaver:
    def __init__(self, plan: Plan, translator: Callable[[], Translator]) -> None:
        self._plan = plan
        self._translator = translator
        self._turn = self._saved = plan.turn
        self._task: asyncio.Task[None] | None = None

    def step_finished(self) -> None:
        plan, translator = self._plan, self._translator()
        if not plan.thread.served.checkpointer:
            return
        streaming = {event["messageId"] for event in translator.view.begun() if "messageId" in event}
        stamp = {**plan.turn.run, "createdAt": timestamp()}
        self._turn = progress(plan, self._turn, translator.result(), stamp, streaming)
        if self._is_behind() and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._save())

    async def finish(self) -> Turn:
        """The turn so far, once no write of it is under way."""
        if self._task:
            await self._task
        return self._turn

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    def _is_behind(self) -> bool:
        """Whether a crash would lose something. The root's own replies can be had from its checkpoints."""
        turn, saved = self._turn, self._saved
        known = set(map(id, saved.messages))
        new = [message for message in turn.messages if id(message) not in known]
        return (
            not all(map(self._is_plain, new)) or turn.hidden != saved.hidden or turn.revised != saved.revised
        )

    def _is_plain(self, message: Json) -> bool:
        is_roots = message["metadata"].get("agentId") == self._plan.thread.served.name
        return is_roots and message["role"] != "activity" and "subagentRunId" not in message

    async def _save(self) -> None:
        try:
            while self._is_behind():
                turn = self._turn
                await self._plan.thread.save([turn])
                self._saved = turn
        except Exception as problem:
            # The next step tries again, and so does the end of the run.
            logger.warning("A step of run %r could not be stored: %r", self._plan.request.run_id, problem)
