"""The note that `HumanInTheLoopMiddleware` puts before the result of a call that the user edited."""

import json
import re
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolMessage

# Its first words are the app's to choose. The arguments are one line of JSON.
_NOTICE = re.compile(r" Executed instead: (\S+) with arguments (\{.*\})\.(?:\n\nTool response:\n?|\Z)")
# The note comes first, so a tool's own text is not searched far.
_LONGEST_OPENING = 2000


@dataclass(frozen=True)
class EditedCall:
    name: str
    arguments: dict[str, Any]
    # As the tool returned it.
    result: ToolMessage


def split_edit_notice(result: ToolMessage) -> EditedCall | None:
    content = result.content
    first = content if isinstance(content, str) or not content else content[0]
    text = first.get("text", "") if isinstance(first, dict) else str(first)
    start = text.find(" Executed instead: ", 0, _LONGEST_OPENING)
    if start < 0 or not (notice := _NOTICE.match(text, start)):
        return None
    try:
        arguments = json.loads(notice[2])
    except ValueError:
        return None
    rest = text[notice.end() :] if isinstance(content, str) else content[1:]
    return EditedCall(notice[1], arguments, result.model_copy(update={"content": rest}))
