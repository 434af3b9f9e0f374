import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.providers import MODELS

# The other output versions matter only where the content is a list of blocks.
PLAIN = [name for name in MODELS if not name.endswith(("-v0", "-v1"))]
with_and_without_checkpointer = pytest.mark.parametrize("saver", [InMemorySaver, None])


def models(*prefixes, among=MODELS):
    return pytest.mark.parametrize("flavour", [name for name in among if name.startswith(prefixes or "")])


def of_role(messages, role):
    return [message for message in messages if message["role"] == role]


def sent(request):
    return json.dumps(request, ensure_ascii=False)
