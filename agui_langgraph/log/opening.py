"""The snapshot that a run starts from, made without encoding a long thread again for each turn."""

from pydantic_core import from_json

from agui_langgraph.log.entries import RunSnapshot
from agui_langgraph.protocol.jsonable import Json, encode

# A shorter transcript is quick to encode, and smaller that way.
FEWEST_MESSAGES = 50
# About what Python spends on a message besides its text.
_MESSAGE_OVERHEAD = 400


class OpeningSnapshot(RunSnapshot):
    """Keeps the messages themselves, which never change and are shared with the thread's other runs.

    Its size counts against the log's limits. To measure it, only the messages that were added since the
    thread's previous opening are encoded.
    """

    def __init__(self, messages: list[Json], state: Json, previous: RunSnapshot | None) -> None:
        self.seq = 0
        self._messages = messages
        self._state = encode(state)
        # Only the messages before the last turn are settled. That turn's may be replaced, as to add usage.
        users = (index for index in reversed(range(len(messages))) if messages[index]["role"] == "user")
        self._settled = next(users, 0)
        known = self._settled_size = 0
        if isinstance(previous, OpeningSnapshot) and (count := previous._settled) <= self._settled:
            # Quick, since Python does not look inside two objects that are the same one.
            is_prefix = messages[:count] == previous._messages[:count]
            known, self._settled_size = (count, previous._settled_size) if is_prefix else (0, 0)
        self._settled_size += _size(messages[known : self._settled])
        self.size = self._settled_size + _size(messages[self._settled :]) + len(self._state)

    def json(self) -> bytes:
        return b'{"messages":%b,"state":%b,"begun":[]}' % (encode(self._messages), self._state)

    def view(self) -> Json:
        return {"messages": list(self._messages), "state": from_json(self._state), "begun": []}


def _size(messages: list[Json]) -> int:
    return len(encode(messages)) + _MESSAGE_OVERHEAD * len(messages)
