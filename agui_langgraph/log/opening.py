"""The snapshot that a run starts from, made without encoding a long thread again for each turn."""

from pydantic_core import from_json

from agui_langgraph.log.entries import RunSnapshot
from agui_langgraph.protocol.jsonable import Json, encode

# A shorter transcript is quick to encode, and smaller that way.
FEWEST_MESSAGES = 50
# About what Python spends on a message besides its text.
_MESSAGE_OVERHEAD = 400


class Opening(RunSnapshot):
    """Keeps the messages themselves, which never change and are shared with the thread's other runs.

    Its size counts against the log's limits, and follows from that of the thread's previous opening.
    """

    def __init__(self, messages: list[Json], state: Json, previous: RunSnapshot | None) -> None:
        self.seq = 0
        self._messages = messages
        self._state = encode(state)
        known, self._messages_size = 0, 0
        # Quick, since Python does not look inside two objects that are the same one.
        if isinstance(previous, Opening) and messages[: len(previous._messages)] == previous._messages:
            known, self._messages_size = len(previous._messages), previous._messages_size
        self._messages_size += len(encode(messages[known:])) + _MESSAGE_OVERHEAD * (len(messages) - known)
        self.size = self._messages_size + len(self._state)

    def json(self) -> bytes:
        return b'{"messages":%b,"state":%b,"begun":[]}' % (encode(self._messages), self._state)

    def view(self) -> Json:
        return {"messages": list(self._messages), "state": from_json(self._state), "begun": []}
