"""Chunks, grouped by the part of the message that they build.

From the groups come the parts themselves, as the SDK would have them, or the fewest chunks that draw them
again.
"""

from dataclasses import dataclass

from agui_langgraph.protocol.jsonable import Json, present

_OPENS_TOOL_PART = ("tool-input-start", "tool-input-available", "tool-input-error")
_TOOL_STATES = {
    "tool-input-start": "input-streaming",
    "tool-input-available": "input-available",
    "tool-input-error": "output-error",
    "tool-approval-request": "approval-requested",
    "tool-output-available": "output-available",
    "tool-output-error": "output-error",
    "tool-output-denied": "output-denied",
}
_DELTA_FIELDS = {"text-delta": "delta", "reasoning-delta": "delta", "tool-input-delta": "inputTextDelta"}


@dataclass(slots=True)
class _Group:
    # The AG-UI message that the part shows, if any.
    owner: str | None
    chunks: list[Json]


class Parts:
    def __init__(self) -> None:
        self._groups: list[_Group] = []
        self._by_key: dict[tuple[str, str], _Group] = {}

    def add(self, chunk: Json, owner: str | None) -> None:
        kind = chunk["type"]
        if kind.startswith("tool-"):
            key = ("tool", chunk["toolCallId"])
            if key in self._by_key:
                self._by_key[key].chunks.append(chunk)
            elif kind in _OPENS_TOOL_PART:
                self._open(key, owner, chunk)
        elif kind in ("text-start", "reasoning-start"):
            self._open(("text", chunk["id"]), owner, chunk)
        elif kind.startswith(("text-", "reasoning-")):
            self._by_key["text", chunk["id"]].chunks.append(chunk)
        elif kind.startswith("data-") and "id" in chunk:
            if group := self._by_key.get((kind, chunk["id"])):
                group.chunks = [chunk]
            else:
                self._open((kind, chunk["id"]), owner, chunk)
        elif kind.startswith(("data-", "source-", "file", "start-step")) and not chunk.get("transient"):
            self._groups.append(_Group(owner, [chunk]))

    def drop(self, owner: str) -> bool:
        """Forget a message's parts. Returns whether there were any."""
        before = len(self._groups)
        self._groups = [group for group in self._groups if group.owner != owner]
        self._by_key = {key: group for key, group in self._by_key.items() if group.owner != owner}
        return len(self._groups) < before

    def rewrite(self, message_id: str, text: str) -> bool:
        """Change the text of a finished part where it stands. Returns whether there is one."""
        group = self._by_key.get(("text", message_id))
        if group is None or not group.chunks[-1]["type"].endswith("-end"):
            return False
        start, delta, *_, end = group.chunks
        group.chunks = [start, {**delta, "delta": text}, end]
        return True

    def chunks(self) -> list[Json]:
        return [chunk for group in self._groups for chunk in _with_deltas_joined(group.chunks)]

    def parts(self) -> list[Json]:
        return [_part(_with_deltas_joined(group.chunks)) for group in self._groups]

    def _open(self, key: tuple[str, str], owner: str | None, chunk: Json) -> None:
        self._by_key[key] = _Group(owner, [chunk])
        self._groups.append(self._by_key[key])


def _with_deltas_joined(chunks: list[Json]) -> list[Json]:
    deltas = [chunk for chunk in chunks if chunk["type"] in _DELTA_FIELDS]
    if len(deltas) < 2:
        return chunks
    field = _DELTA_FIELDS[deltas[0]["type"]]
    joined = {**deltas[0], field: "".join(delta[field] for delta in deltas)}
    start, *rest = (chunk for chunk in chunks if chunk["type"] not in _DELTA_FIELDS)
    return [start, joined, *rest]


def _part(chunks: list[Json]) -> Json:
    first, last = chunks[0], chunks[-1]
    if first["type"].startswith("tool-"):
        return _tool_part(chunks)
    if first["type"] in ("text-start", "reasoning-start"):
        return {
            "type": first["type"].removesuffix("-start"),
            "text": chunks[1]["delta"],
            "state": "done" if last["type"].endswith("-end") else "streaming",
            "providerMetadata": last.get("providerMetadata", first["providerMetadata"]),
        }
    return {"type": "step-start"} if first["type"] == "start-step" else first


def _tool_part(chunks: list[Json]) -> Json:
    part: Json = {"type": f"tool-{chunks[0]['toolName']}", "toolCallId": chunks[0]["toolCallId"]}
    for chunk in chunks:
        if state := _TOOL_STATES.get(chunk["type"]):
            part.pop("output", None)
            part.pop("errorText", None)
            part |= {name: chunk[name] for name in ("input", "output", "errorText") if name in chunk}
            part |= present(
                state=state,
                providerExecuted=chunk.get("providerExecuted"),
                callProviderMetadata=chunk.get("providerMetadata"),
                approval={"id": chunk["approvalId"]} if "approvalId" in chunk else None,
            )
    if part["state"] == "output-denied":
        part["approval"]["approved"] = False
    return part
