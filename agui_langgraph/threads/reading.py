"""A stored thread as a client is given it."""

from collections.abc import Sequence

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.threads import interrupts, state
from agui_langgraph.threads.bookmark import KEY, Bookmark
from agui_langgraph.threads.starting import values_after
from agui_langgraph.threads.thread import Thread
from agui_langgraph.threads.tree import Tree, transcript
from agui_langgraph.threads.turn import Turn, stamped, timestamp


async def read_history(
    thread: Thread,
    *,
    branch: str | None = None,
    limit: int | None = None,
    cursor: str | None = None,
    running: str | None = None,
) -> Json:
    """One branch, by default the newest, or the last `limit` turns of it that come before `cursor`.

    `running` is the id of the thread's active run. Its turn is given as it was when that run began, so that
    the run's events add up to the rest. The state is not, and must come from the run's log.
    """
    await thread.load()
    tree = thread.tree
    opened = thread.as_opened_by(running) if running else None
    tree = tree.with_turns([opened]) if opened else tree
    tip = _tip(tree, branch, cursor) or opened or tree.newest
    turns = tree.branch(tip)
    end = _position(turns, cursor) if cursor else len(turns)
    start = max(0, end - limit) if limit else 0
    at = await thread.checkpoint(tip.after) if tip else thread.head
    is_running = tip is not None and tip is opened
    waits = interrupts.waiting(tip, at) if tip and not is_running else interrupts.Waiting()
    bookmark = {KEY: str(Bookmark.at(tip, in_run=is_running))} if tip else {}
    return {
        "messages": _messages(turns, start, end),
        "state": state.visible(thread.served, await values_after(thread, tip, at)) | bookmark,
        "interrupts": [question.wire for question in waits.questions],
        **present(
            pendingToolCallIds=list(tip.pending_calls) if tip and tip.pending_calls else None,
            outcome=tip and tip.outcome,
            next=turns[start].id if start else None,
        ),
        **(_branches(tree, tip, turns[start:end]) if tip else {}),
    }


async def first_message(thread: Thread) -> Json | None:
    """The message that the user began the thread with."""
    await thread.load()
    return next((turn.user_message for turn in thread.tree.turns.values() if turn.user_message), None)


def _tip(tree: Tree, branch: str | None, cursor: str | None) -> Turn | None:
    """A branch is named by its last turn, and keeps that name as it grows."""
    if branch and branch not in tree.turns:
        raise RequestError(
            404, "unknown_branch", f"The thread has no branch {branch[:80]!r}.", field="branch"
        )
    named = tree.turns.get(branch or cursor or "")
    return named and tree.newest_tip(named)


def _position(turns: Sequence[Turn], cursor: str) -> int:
    for position, turn in enumerate(turns):
        if turn.id == cursor:
            return position
    raise RequestError.bad_field("cursor", "is not a `next` of this branch.")


def _messages(turns: Sequence[Turn], start: int, end: int) -> list[Json]:
    page = turns[start:end]
    messages = transcript(page, later=turns[end:])
    cut = [turn for turn in page if turn.outcome and turn.outcome["type"] in ("error", "cancelled")]
    outcomes = {turn.user_message["id"]: turn.outcome for turn in cut if turn.user_message}
    return [stamped(m, {"outcome": outcomes[m["id"]]}) if m["id"] in outcomes else m for m in messages]


def _branches(tree: Tree, tip: Turn, page: Sequence[Turn]) -> Json:
    tips = tree.tips()
    if len(tips) == 1:
        return {}
    forks = []
    for turn in page:
        siblings = tree.children(turn.parent)
        if len(siblings) > 1 and turn.messages:
            ids = [tip.id if sibling is turn else tree.newest_tip(sibling).id for sibling in siblings]
            forks.append({"messageId": turn.messages[0]["id"], "index": ids.index(tip.id), "branches": ids})
    newest_first = sorted(tips, key=lambda turn: turn.updated, reverse=True)
    listed = [{"id": turn.id, "updatedAt": timestamp(turn.updated / 1e9)} for turn in newest_first]
    return {"branch": tip.id, "branches": listed, "forks": forks}
