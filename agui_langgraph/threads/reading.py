"""A stored thread as a client is given it."""

from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.threads import interrupts
from agui_langgraph.threads.thread import Thread


async def read_history(thread: Thread) -> Json:
    await thread.load()
    questions = interrupts.pending(thread, thread.head, thread.transcript)
    return {
        "messages": thread.transcript,
        "state": thread.visible_state(thread.head.values),
        "interrupts": [question.wire for question in questions],
        **present(pendingToolCallIds=thread.journal.pending_calls or None),
    }
