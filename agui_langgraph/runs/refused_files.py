"""Lets a run go on without a file that its model cannot take, as AG-UI requires, and tells the user which."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.types import Overwrite

from agui_langgraph.convert.uploads import left_out, with_files_restored, without_refused_files
from agui_langgraph.protocol.errors import logger
from agui_langgraph.protocol.events import Custom
from agui_langgraph.protocol.transcript import LEFT_OUT
from agui_langgraph.threads.plan import Plan
from agui_langgraph.translate.translator import Translator
from agui_langgraph.upstream.model_errors import is_bad_request

# Attempts are bounded, since each is a request to the provider and a message may have any number of files.
MOST_ATTEMPTS = 6

# By the id of the message that each replaces.
Replacements = dict[str | None, BaseMessage]


def left_out_at_start(plan: Plan) -> Iterator[Custom]:
    """The events for files in the new messages that were never going to reach the model."""
    given = plan.call.given if plan.call and plan.call.has_input else []
    new = takewhile(lambda message: message.type == "human", reversed(given))
    return map(_event, filter(left_out, new))


async def plan_without_files(plan: Plan, error: BaseException | None, translator: Translator) -> Plan | None:
    """If a file may have caused this error, leave it out, and return the plan for another attempt."""
    if not (error and plan.call):
        return None
    result, thread, served = translator.result(), plan.thread, plan.thread.served
    refusal = next((e for e in result.model_errors if e is error or e is error.__cause__), None)
    if refusal is None or not _replacements_for(plan, plan.call.given, refusal)[0]:
        return None
    failed_at = await thread.reread(result.checkpoint_id) if served.stores_messages else None
    held = failed_at.messages if failed_at and failed_at.id else plan.call.given
    replacements, may_help = _replacements_for(plan, held, refusal)
    if not replacements:
        return None
    if may_help:
        logger.warning("Run %r leaves out a file after this error: %r", plan.request.run_id, refusal)
    translator.correct(map(_event, (m for m in replacements.values() if m.type == "human")))
    call = replace(plan.call, given=_replaced(plan.call.given, replacements))
    if failed_at and failed_at.id:
        # Only the step that failed runs again.
        base = await thread.amend(failed_at, {str(served.messages_key): _replaced(held, replacements)})
        again = replace(plan, base=base, call=replace(call, input=None))
    else:
        again = replace(
            plan,
            base=replace(plan.base, saved=None),
            call=replace(call, input=_replaced(call.input, replacements)),
        )
    # Another attempt could run a tool twice, so none is made once a tool has started. The file still stays
    # out, so that the user's next message or retry works.
    return again if may_help and not result.started_calls else None


def _replacements_for(plan: Plan, messages: list[BaseMessage], error: Exception) -> tuple[Replacements, bool]:
    """The messages to replace, and whether the model may take the conversation then."""
    if fewer := without_refused_files(messages, error):
        return {message.id: message for message in fewer}, True
    # It refuses even with no file left, so the files were not the cause, and the user must not lose them.
    hosts = plan.thread.served.settings.media_hosts
    restored = with_files_restored(messages, hosts) if is_bad_request(error) else []
    return {message.id: message for message in restored}, False


def _event(message: BaseMessage) -> Custom:
    return {
        "type": "CUSTOM",
        "name": LEFT_OUT,
        "value": {"messageId": message.id, "files": left_out(message)},
    }


def _replaced(value: Any, replacements: Replacements) -> Any:
    """A graph's input, or a list of messages, with some of the messages replaced."""
    match value:
        case BaseMessage():
            return replacements.get(value.id, value)
        case Overwrite():
            return Overwrite(_replaced(value.value, replacements))
        case list():
            return [_replaced(item, replacements) for item in value]
        case dict():
            return {key: _replaced(item, replacements) for key, item in value.items()}
    return value
