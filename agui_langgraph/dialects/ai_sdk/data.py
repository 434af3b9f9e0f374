"""Components, state, progress and whatever else the AI SDK has no chunk for, as data parts."""

from agui_langgraph.dialects.ai_sdk.content import to_file
from agui_langgraph.dialects.ai_sdk.message import Message, attribution
from agui_langgraph.dialects.retelling import MEDIA
from agui_langgraph.jsonable import Json, encode, present


def component(message: Message, event: Json) -> None:
    is_media = event["activityType"] == MEDIA
    files = [to_file(part) for part in event["content"]["parts"]] if is_media else []
    for file in filter(None, files):
        message.send("file", **file, providerMetadata=attribution(event["messageId"], event["metadata"]))
    if not is_media or None in files:
        message.replace(_component(message.view.message(event["messageId"]) or {}))


def component_patch(message: Message, event: Json) -> None:
    message.view.apply(event)
    chunk = _component(message.view.message(event["messageId"]) or {})
    # A change of status never waits.
    message.replace(chunk, None if "metadata" in event else len(encode(event["patch"])))


def unmounted(message: Message, event: Json) -> None:
    """A data part cannot be deleted."""
    metadata = {**event["metadata"], "status": "removed"}
    message.replace(_component({**event, "id": event["messageId"], "content": {}, "metadata": metadata}))


def state(message: Message, event: Json) -> None:
    if "delta" in event:
        message.view.apply(event)
    chunk = {"type": "data-state", "id": "state", "data": message.view.state}
    message.replace(chunk, len(encode(event["delta"])) if "delta" in event else None)


def custom(message: Message, event: Json) -> None:
    name, value, agent = event["name"], event["value"], event["metadata"]["agentId"]
    if name == "agui.progress":
        message.send("data-progress", id=value.get("toolCallId", agent), data={**value, "agentId": agent})
    elif name == "agui.status":
        message.send("data-status", data={**value, "agentId": agent}, transient=True)
    else:
        message.send("data-custom", data={"name": name, "value": value, "agentId": agent}, transient=True)


def signature(message: Message, event: Json) -> None:
    message.send("data-signature", data={"messageId": event["entityId"], "value": event["encryptedValue"]})


def _component(activity: Json) -> Json:
    metadata = activity.get("metadata", {})
    about = {name: metadata.get(name) for name in ("agentId", "status", "reason", "parentId", "toolCallId")}
    data = present(componentType=activity["activityType"], props=activity["content"], **about)
    return {"type": "data-component", "id": activity["id"], "data": data}
