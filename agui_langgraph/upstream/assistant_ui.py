"""How to tell a request from assistant-ui's AG-UI runtime, which says nothing of itself.

tests/frontends/test_assistant_ui.py pins this against the real one.
"""

import re

# Its `generateId`. Other clients use UUIDs, or longer ids.
_ID = re.compile(r"[0-9A-Za-z]{7}")


def sent_by_assistant_ui(*ids: str) -> bool:
    """Whether a request's run id, and any other ids that its client made, all have assistant-ui's form."""
    return all(_ID.fullmatch(each) for each in ids)
