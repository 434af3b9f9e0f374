"""Where the graph starts from to go on after a branch: a checkpoint, and the conversation up to there.

Usually the branch's last turn names its checkpoint. But checkpoints get pruned, some savers keep only one,
and an imported thread has none for its past. Then the conversation is put together from what is left and
from the record, and the rest of the state stays as it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.constants import START

from agui_langgraph.convert.calls import with_distinct_calls
from agui_langgraph.convert.content import to_parts
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.errors import logger
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads import repair
from agui_langgraph.threads.checkpoint import Checkpoint
from agui_langgraph.threads.history import for_model, to_graph
from agui_langgraph.threads.thread import Thread
from agui_langgraph.threads.tree import transcript
from agui_langgraph.threads.turn import Turn, presentation_of
from agui_langgraph.upstream import checkpoints


@dataclass(frozen=True)
class StartingPoint:
    checkpoint: Checkpoint
    # All that the graph's messages are to be. For an @entrypoint, only what it has not been given yet.
    conversation: list[BaseMessage] = field(default_factory=list)
    # The rest of the input of the turn that is being redone.
    replayed: Json = field(default_factory=dict)


async def start_after(thread: Thread, branch: Sequence[Turn], replaced: Turn | None = None) -> StartingPoint:
    """`replaced` is the turn that the new one goes beside, if it is a fork."""
    last, replayed = branch[-1] if branch else None, None
    if replaced and replaced.imported:
        found, replayed = await _before_imported(thread, replaced)
    elif last and last.after:
        found = await _existing(thread, last.after)
    elif (turn := replaced or last) and not turn.imported:
        found = await _existing(thread, turn.before) if turn.before else Checkpoint()
    else:
        found = thread.head
    if found is None:
        logger.warning(
            "Thread %r no longer has the checkpoint to go back to. Its messages are rewound, "
            "and the rest of its state stays as it is.",
            thread.key,
        )
    elif replaced and replayed is None:
        replayed = await _input_of(thread, replaced)
    checkpoint, conversation = _conversation(thread, branch, found or thread.head)
    return StartingPoint(checkpoint, conversation, replayed or {})


async def values_after(thread: Thread, turn: Turn | None, at: Checkpoint) -> Json:
    """The state that a turn left. `at` is its checkpoint, which is empty if it has none or that is gone."""
    if turn and not turn.after:
        at = await thread.checkpoint(turn.before)
    has_none = turn and not (turn.after or turn.before)
    return at.values if at.id or has_none else thread.head.values


def _conversation(
    thread: Thread, branch: Sequence[Turn], at: Checkpoint
) -> tuple[Checkpoint, list[BaseMessage]]:
    served, settings = thread.served, thread.served.settings
    if not served.messages_key:
        return at, []
    # The turns that the checkpoint holds, if it is the end of one.
    held = next((n + 1 for n in reversed(range(len(branch))) if at.id and branch[n].after == at.id), 0)
    if served.stores_messages and not (held and held == len(branch)):
        messages = _rebuilt(thread, branch, at)
    else:
        at = at if held or not thread.tree.turns or served.stores_messages else Checkpoint()
        owed = _unsaved(thread, branch[:held], at) + for_model(transcript(branch[held:]), settings)
        messages = at.messages + owed
    # A graph that came to its end through us has no open calls before its last turn.
    is_sound = bool(held and held == len(branch) and at.turn_id and not at.is_unfinished)
    own = {*branch[-1].stored, *branch[-1].unsaved} if is_sound else None
    sound = len(messages) - _trailing(messages, own) if own is not None else 0
    rest = with_distinct_calls(messages[sound:])
    if repair.unanswered_calls(rest):
        aliases = presentation_of(branch, Turn(id="")).aliases
        rest = repair.with_all_results(rest, transcript(branch), aliases, settings)
    return at, messages[:sound] + rest


def _trailing(messages: list[BaseMessage], ids: set[str]) -> int:
    """How many messages, from the end, go back to the first of these."""
    first = next((n for n, message in enumerate(messages) if message.id in ids), len(messages))
    return len(messages) - first


def _unsaved(thread: Thread, branch: Sequence[Turn], at: Checkpoint) -> list[BaseMessage]:
    """What the user saw in a run that was cut short, and the graph did not store."""
    if not (branch and branch[-1].unsaved):
        return []
    last = branch[-1]
    owed = set(last.unsaved) - {last.aliases.get(str(message.id), message.id) for message in at.messages}
    return [
        to_graph(message, thread.served.settings)
        for message in transcript(branch)
        if message["id"] in owed and _says_something(message)
    ]


def _rebuilt(thread: Thread, branch: Sequence[Turn], at: Checkpoint) -> list[BaseMessage]:
    """The checkpoint's messages as far as they are this branch's, and then the rest of the branch."""
    shown = {message["id"]: message for message in transcript(branch)}
    aliases = presentation_of(branch, Turn(id="")).aliases
    wanted = list(dict.fromkeys(key for turn in branch for key in (*turn.stored, *turn.unsaved)))
    foreign = {key for turn in thread.tree.turns.values() for key in turn.stored}.difference(wanted)

    def belongs(message: BaseMessage) -> bool:
        # An edit may keep the id of the user's message.
        known = shown.get(str(message.id)) if message.type == "human" else None
        is_edited = known and text_of(known["content"]) != text_of(to_parts(message))
        return message.id not in foreign and not is_edited

    kept = list(takewhile(belongs, at.messages))
    held = {message.id for message in kept}
    done = max((n + 1 for n, key in enumerate(wanted) if key in held), default=0)
    originals = {message.id: message for message in at.messages if belongs(message)}
    for key in wanted[done:]:
        message = shown.get(aliases.get(key, key))
        if key in originals:
            kept.append(originals[key])
        elif message and _says_something(message):
            rebuilt = to_graph(message, thread.served.settings)
            kept.append(rebuilt.model_copy(update={"id": key}))
    return repair.without_orphans(kept)


def _says_something(message: Json) -> bool:
    is_reply = message["role"] == "assistant"
    return not is_reply or bool(message.get("toolCalls") or message["content"].strip())


async def _existing(thread: Thread, checkpoint_id: str) -> Checkpoint | None:
    found = await thread.checkpoint(checkpoint_id)
    return found if found.id else None


async def _input_of(thread: Thread, turn: Turn) -> Json:
    """The values that came with a turn's input. They are in its first checkpoint."""
    saved = await thread.saved_tuple(turn.after) if turn.written and turn.after else None
    values = saved.checkpoint["channel_values"] if saved else {}
    while saved and _parent_id(saved) not in (turn.before, None):
        saved = await thread.saved_tuple(_parent_id(saved))
    # With durability="exit" only the last checkpoint is stored, and its values are the nearest there are.
    given = _input_in(saved) if saved and saved.metadata.get("source") == "input" else values
    return {key: given[key] for key in turn.written if key in given}


async def _before_imported(thread: Thread, turn: Turn) -> tuple[Checkpoint | None, Json]:
    """Search the checkpoints for the beginning of a turn that ran elsewhere. Also returns its input."""
    saver, end = thread.served.checkpointer, turn
    while not end.after and (later := thread.tree.children(end.id)):
        end = later[0]
    if not (saver and end.after and turn.stored):
        return None, {}

    async def holds(saved: CheckpointTuple) -> bool:
        return any(message.id == turn.stored[0] for message in (await thread.committed(saved)).messages)

    first, earlier = (
        None,
        await thread.saved_tuple(await checkpoints.near_first(saver, thread.key, end.after, holds)),
    )
    while earlier and await holds(earlier):
        parent_id = _parent_id(earlier)
        first, earlier = earlier, await thread.saved_tuple(parent_id) if parent_id else None
    if first and first.metadata.get("source") == "update":
        # It was imported, perhaps with state that it needs.
        return await thread.committed(first), {}
    if not (first and earlier):
        return None, {}
    if earlier.metadata.get("source") != "input":
        return await thread.committed(earlier), {}
    given = {key: value for key, value in _input_in(earlier).items() if key != thread.served.messages_key}
    parent_id = _parent_id(earlier)
    return await _existing(thread, parent_id) if parent_id else Checkpoint(), given


def _input_in(saved: CheckpointTuple) -> Json:
    given: Any = saved.checkpoint["channel_values"].get(START)
    return given if isinstance(given, dict) else {}


def _parent_id(saved: CheckpointTuple) -> str | None:
    return saved.parent_config["configurable"]["checkpoint_id"] if saved.parent_config else None
