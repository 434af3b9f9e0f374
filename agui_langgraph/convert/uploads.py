"""The files in a message from the browser, and what to do when the model refuses one.

Where the model gets text in place of a file, the message's mark keeps the original part under `files`, as
`{position, part, reason?}`. An entry has a reason if the model did not get the file's content.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, BaseMessage

from agui_langgraph.convert.content import to_parts
from agui_langgraph.convert.files import UnusableFile, is_address, name_of, to_block
from agui_langgraph.convert.mark import MARK, MARK_VERSION, mark_of
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.upstream.model_errors import is_bad_request

_REFUSED = "The model could not take this file."
# What nearly every model that takes files can take.
_COMMON_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_PDF = "application/pdf"


def to_content(message: Json, media_hosts: Collection[str]) -> tuple[str | list[str | Json], list[Json]]:
    """An AG-UI message's content for LangChain, and the `files` for its mark."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content, []
    refused_before = _refused_names(message)
    blocks: list[str | Json] = []
    files = []
    for position, part in enumerate(content):
        if part["type"] == "text":
            blocks.append({"type": "text", "text": part["text"]})
            continue
        try:
            block, reason = to_block(part, media_hosts, f"{message['id']}/{position}"), None
            if name_of(part) in refused_before:
                raise UnusableFile(_REFUSED)
        except UnusableFile as unusable:
            block, reason = _note(part), str(unusable)
        blocks.append(block)
        if block["type"] == "text":
            files.append(present(position=position, part=part, reason=reason))
    return blocks, files


def left_out(message: BaseMessage) -> list[Json]:
    """The `metadata.leftOut` of a user's message."""
    files = mark_of(message).get("files", ())
    return [{"name": name_of(file["part"]), "reason": file["reason"]} for file in files if "reason" in file]


def without_refused_files(messages: Sequence[BaseMessage], error: BaseException) -> list[BaseMessage]:
    """Replacements for the messages whose files most likely made a model call fail. Empty if none can have.

    Providers do not say which file they refuse in any form that a program can rely on. So each call leaves
    out the most suspect of those that remain, and the caller tries the model again.
    """
    if not is_bad_request(error):
        return []
    answered = _last_answer(messages)
    ranked = [
        (suspicion, file)
        for number, message in enumerate(messages)
        for file in _files_given(number, message)
        if (suspicion := _suspicion(file, error, is_new=number > answered))
    ]
    highest = max((suspicion for suspicion, _ in ranked), default=None)
    replaced: dict[int, BaseMessage] = {}
    for suspicion, file in ranked:
        if suspicion == highest:
            message = replaced.get(file.message, messages[file.message])
            replaced[file.message] = _with_block(
                message, file.position, _note(file.part), file.part, _REFUSED
            )
    return list(replaced.values())


def with_files_restored(messages: Sequence[BaseMessage], media_hosts: Collection[str]) -> list[BaseMessage]:
    """Replacements that give back the files left out since the last answer, for when that did not help."""
    restored = []
    for message in messages[_last_answer(messages) + 1 :]:
        files = mark_of(message).get("files", ())
        refused = [file for file in files if file.get("reason") == _REFUSED]
        for file in refused if isinstance(message.content, list) else ():
            with suppress(UnusableFile):  # its host is no longer allowed
                block = to_block(file["part"], media_hosts, f"{message.id}/{file['position']}")
                message = _with_block(message, file["position"], block, file["part"], reason=None)
        restored += [message] if refused else []
    return restored


@dataclass(frozen=True)
class _File:
    """A file whose content the model is given."""

    message: int
    position: int
    part: Json
    is_text: bool


def _last_answer(messages: Sequence[BaseMessage]) -> int:
    """The position of the last message from a model, or -1."""
    answers = (n for n, m in enumerate(messages) if isinstance(m, AIMessage) and m.response_metadata)
    return max(answers, default=-1)


def _files_given(number: int, message: BaseMessage) -> list[_File]:
    if message.type not in ("human", "tool") or not mark_of(message) or isinstance(message.content, str):
        return []
    parts = to_parts(message)
    reasons = {file["position"]: file.get("reason") for file in mark_of(message).get("files", ())}
    return [
        _File(number, position, part, is_text=position in reasons)
        for position, part in enumerate(parts if isinstance(parts, list) else ())
        if part["type"] != "text" and not reasons.get(position)
    ]


def _suspicion(file: _File, error: BaseException, *, is_new: bool) -> tuple[bool, bool, int] | None:
    """Higher is more likely the cause. A file is new until a model has answered it."""
    if isinstance(error, ContextOverflowError):
        return (True, False, len(file.part["source"]["value"])) if is_new else None
    if file.is_text:
        return None
    mime_type = file.part["source"].get("mimeType", "")
    words = (file.part["type"], mime_type, "pdf" if mime_type == _PDF else "")
    is_named = any(
        word and re.search(rf"(?<![a-z]){re.escape(word)}(?!a)", str(error).lower()) for word in words
    )
    # An old file fails only if its link has expired or the model has changed, and then the error says so.
    if not (is_new or is_named):
        return None
    is_inline = file.part["source"]["type"] == "data"
    rarity = 0 if is_inline and mime_type in _COMMON_IMAGES else 1 if is_inline and mime_type == _PDF else 2
    # An error often lists the types that are allowed, so a rare type counts for more than a mention.
    return is_new, rarity == 2, 2 * is_named + rarity


def _with_block(
    message: BaseMessage, position: int, block: Json, part: Json, reason: str | None
) -> BaseMessage:
    """A copy in which the model gets this block for the user's part."""
    content, mark = list(message.content), mark_of(message)
    content[position] = block
    files = [other for other in mark.get("files", ()) if other["position"] != position]
    if block["type"] == "text":
        files.append(present(position=position, part=part, reason=reason))
    mark = {"version": MARK_VERSION, **mark, "files": sorted(files, key=lambda each: each["position"])}
    metadata = {**message.response_metadata, MARK: mark}
    return message.model_copy(update={"content": content, "response_metadata": metadata})


def _note(part: Json) -> Json:
    """Tells the model that there was a file, so that it does not answer as if it had seen it."""
    name, address = name_of(part), part["source"]["value"]
    where = f" at {address}" if is_address(part) and name != address else ""
    return {"type": "text", "text": f"[An attachment that you cannot see: {name}{where}]"}


def _refused_names(message: Json) -> set[str]:
    """With no checkpointer, only the client remembers what the model refused in an earlier turn."""
    match message.get("metadata"):
        case {"leftOut": list(files)}:
            return {str(f.get("name")) for f in files if isinstance(f, dict) and f.get("reason") == _REFUSED}
    return set()
