"""Components, state, progress and whatever else the AI SDK has no chunk for, as data parts."""

from functools import partial

from agui_langgraph.dialects.ai_sdk.content import to_file
from agui_langgraph.dialects.ai_sdk.message import Message, attribution
from agui_langgraph.dialects.ai_sdk.throttle import Document
from agui_langgraph.dialects.append_only import COMPONENT_FIELDS
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.protocol.transcript import MEDIA


def component(message: Message, event: Json) -> None:
    is_media = event["activityType"] == MEDIA
    files = [to_file(part) for part in event["content"]["parts"]] if is_media else []
    for file in filter(None, files):
        message.send("file", **file, providerMetadata=attribution(event["messageId"], event["metadata"]))
    if not is_media or None in files:
        _show(message, event["messageId"], _document(message, event["messageId"]))


def component_patch(message: Message, event: Json) -> None:
    component_id = event["messageId"]
    if component_id not in message.documents:  # it is from an earlier run
        message.documents[component_id] = _document(message, component_id)
    document, changes_status = message.documents[component_id], "metadata" in event
    if changes_status:
        message.view.apply({**event, "patch": []})
        document.as_chunk = _document(message, component_id).as_chunk
    message.throttle.patch(document, event["patch"], urgent=changes_status)


def unmounted(message: Message, event: Json) -> None:
    """A data part cannot be deleted."""
    gone = {**event, "id": event["messageId"], "metadata": {**event["metadata"], "status": "removed"}}
    _show(message, gone["id"], Document({}, partial(_component, gone)))


def state(message: Message, event: Json) -> None:
    _show(message, None, Document(event["snapshot"], _state))


def state_patch(message: Message, event: Json) -> None:
    document = message.documents.setdefault(None, Document(message.view.state, _state))
    message.throttle.patch(document, event["delta"])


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


def _show(message: Message, key: str | None, document: Document) -> None:
    if replaced := message.documents.get(key):
        message.throttle.forget(replaced)
    message.documents[key] = document
    message.throttle.send(document)


def _document(message: Message, component_id: str) -> Document:
    activity = message.view.message(component_id) or {}
    return Document(activity["content"], partial(_component, activity))


def _state(value: Json) -> Json:
    return {"type": "data-state", "id": "state", "data": value}


def _component(activity: Json, props: Json) -> Json:
    metadata = activity.get("metadata", {})
    about = {name: metadata.get(name) for name in ("agentId", *COMPONENT_FIELDS)}
    data = present(componentType=activity["activityType"], props=props, **about)
    return {"type": "data-component", "id": activity["id"], "data": data}
