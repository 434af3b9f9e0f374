"""Shared state: which of a client's values are writes, and which only repeat what the server sent it.

Clients send all their state with every request, however old it is. So each time a turn comes to rest it keeps
digests of the shared state: `end` for its values then, `passed` for those on the way there, and `changed`
for the keys that the graph changed, with the checkpoint that it is `at`. A value is a write only if the
client cannot have got it from us.
"""

from collections.abc import Sequence

from agui_langgraph.protocol.errors import logger
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads import state
from agui_langgraph.threads.bookmark import Bookmark
from agui_langgraph.threads.digests import Recogniser, digests
from agui_langgraph.threads.intent import Place
from agui_langgraph.threads.thread import Thread
from agui_langgraph.threads.turn import Turn
from agui_langgraph.threads.validity import checked

_RUNS_REMEMBERED = 50


async def client_writes(
    thread: Thread, place: Place, branch: Sequence[Turn], current: Json, *, is_current: bool
) -> Json:
    """`is_current` says that the client saw the last run end, as one that answers its interrupts did."""
    served, sent = thread.served, place.sent
    changed = _differing(served, sent.state, current)
    is_read = not (sent.messages or sent.resume or sent.intent or sent.other_input or served.form)
    if not changed or (is_read and branch):
        return {}
    held = Recogniser({key: sent.state[key] for key in served.visible if key in sent.state})
    if (bookmark := sent.bookmark) and _is_unrecorded(bookmark):
        # The client read a state that someone else wrote, and that has changed again since.
        read = await thread.checkpoint(bookmark.checkpoint_id)
        past = digests(state.visible(served, read.values))
        echoed = held.keys_in(past) if read.id else set(held.keys)
    elif (seen := _seen_states(thread, place, branch, is_current=is_current)) is not None:
        echoed = _echoed(held, seen)
    else:
        history = [rest for turn in branch[-_RUNS_REMEMBERED:] for rest in turn.states]
        echoed = _echoed_by_stranger(held, history[-_RUNS_REMEMBERED:])
    if place.tip and place.tip.after and (place.is_cut or place.is_repeat) and not place.has_new_input:
        # The same request again has the same writes, and the graph has them already.
        echoed |= held.keys_in(place.tip.written)
    return {key: checked(served, key, value) for key, value in changed.items() if key not in echoed}


def _is_unrecorded(bookmark: Bookmark) -> bool:
    if bookmark.in_run or not bookmark.rests:
        return False
    rest = bookmark.turn.states[bookmark.rests - 1 : bookmark.rests]
    return not rest or rest[0].get("at", bookmark.checkpoint_id) != bookmark.checkpoint_id


def _seen_states(
    thread: Thread, place: Place, branch: Sequence[Turn], *, is_current: bool
) -> list[Json] | None:
    """The states that the client may have got from us. None if it gives no hint."""

    def last_before(turn: Turn) -> list[Json]:
        ancestors = thread.tree.ancestry(thread.tree.parent(turn))
        return next(([earlier.states[-1]] for earlier in ancestors if earlier.states), [])

    if bookmark := place.sent.bookmark:
        turn, rests = bookmark.turn, bookmark.rests
        last = list(turn.states[rests - 1 : rests]) if rests else last_before(turn)
        ended = [{"end": past.get("end", {})} for past in last]
        if not bookmark.in_run:
            return ended
        began = {"end": {**(ended[0]["end"] if ended else {}), **(turn.written if turn.after else {})}}
        return [*ended, began, *turn.states[rests : rests + 1]]
    if is_current:
        return list(branch[-1].states[-1:])
    if not place.anchor:
        return None
    # A client that has a reply has every state that was sent before it, so an older value is deliberate.
    since = next((n for n, turn in enumerate(branch) if turn is place.anchor), len(branch))
    earlier = last_before(place.anchor) if place.target or not place.anchor.states else []
    return earlier + [past for turn in branch[since:] for past in turn.states]


def _differing(served: ServedGraph, sent: Json, current: Json) -> Json:
    """The client's values of shared keys, where they are not the thread's."""
    if ignored := [key[:40] for key in sent if key not in served.visible]:
        logger.warning(
            "Ignored the client's state keys %r. To accept a key, add it to shared_state.", ignored[:20]
        )
    return {
        key: sent[key]
        for key in served.shared
        if key in sent
        and (key not in current or (sent[key] is not current[key] and sent[key] != current[key]))
    }


def _echoed(held: Recogniser, seen: Sequence[Json]) -> set[str]:
    """The keys that match the one of these past states that is most like the client's."""
    return max((_matches(held, past) for past in reversed(seen)), key=len, default=set())


def _echoed_by_stranger(held: Recogniser, history: Sequence[Json]) -> set[str]:
    """The same for a client that gives no hint of what it has seen.

    It may go back to an older value, unless that would undo the graph's work.
    """
    if not history:
        return set()
    best = max(reversed(range(len(history))), key=lambda index: len(_matches(held, history[index])))
    by_graph = {key for past in history[best + 1 :] for key in past.get("changed", ())}
    found = _matches(held, history[best])
    return found if best == len(history) - 1 else found & by_graph


def _matches(held: Recogniser, past: Json) -> set[str]:
    passed = past.get("passed", {})
    on_the_way = {key for key in held.keys if any(held.matches(key, each) for each in passed.get(key, ()))}
    return held.keys_in(past.get("end", {})) | on_the_way
