import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.providers import MODELS, Answer, Call

# The other output versions matter only where the content is a list of blocks.
PLAIN = [name for name in MODELS if not name.endswith(("-v0", "-v1"))]
with_and_without_checkpointer = pytest.mark.parametrize("saver", [InMemorySaver, None])


def models(*prefixes, among=MODELS):
    return pytest.mark.parametrize("flavour", [name for name in among if name.startswith(prefixes or "")])


def of_role(messages, role):
    return [message for message in messages if message["role"] == role]


def sent(request):
    return json.dumps(request, ensure_ascii=False)


# A <think> block, an emoji and a tool's name, each split across chunks, and two calls with one id.
ODD_REPLY = Answer(
    ["<th", "ink>musing</", "think>Hi \ud83c", "\udf0d"],
    calls=[Call("x", "a|dd", ['{"a": 1, "b": 10}']), Call("x", "add", ['{"a": 2, "b": 10}'])],
)
