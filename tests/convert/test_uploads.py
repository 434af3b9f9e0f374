"""What the model gets of a user's files, and what the user is told of those that it does not get."""

import json

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint

from agui_langgraph import create_app
from agui_langgraph.convert.content import to_parts
from agui_langgraph.convert.messages import from_client
from agui_langgraph.convert.uploads import left_out, without_refused_files
from agui_langgraph.testing import ScriptedModel, call
from tests.convert.support import PLAIN, models, sent, with_and_without_checkpointer
from tests.graphs import parallel
from tests.support import http_client, of_type
from tests.support.provider_formats import b64
from tests.support.providers import Answer

REFUSED = "The model could not take this file."
QUESTION = {"type": "text", "text": "What is this?"}


def upload(kind, name, mime_type, data):
    source = {"type": "data", "value": b64(data), "mimeType": mime_type}
    return {"type": kind, "source": source, "metadata": {"filename": name}}


def link(url, source_type="url"):
    return {"type": "image", "source": {"type": source_type, "value": url}}


def given(*parts, media_hosts=()):
    return from_client({"id": "m", "role": "user", "content": list(parts)}, media_hosts=media_hosts)


PHOTO = upload("image", "cat.png", "image/png", b"\x89PNG a cat")
PAPER = upload("document", "Q3 report.final.pdf", "application/pdf", b"%PDF-1.7 figures")
FILM = upload("video", "clip.mp4", "video/mp4", b"a film of a cat")


@pytest.mark.parametrize(
    ("url", "hosts", "is_allowed"),
    [
        ("https://cdn.example/a.png", [], False),
        ("https://cdn.example/a.png", ["cdn.example"], True),
        ("HTTPS://CDN.example:8443/a.png", ["cdn.EXAMPLE"], True),
        ("https://cdn.example:8443/a.png", ["cdn.example:443"], False),
        ("https://eu.cdn.example/a.png", ["cdn.example"], False),
        ("https://eu.cdn.example/a.png", ["*.cdn.example"], True),
        ("https://cdn.example.other.example/a.png", ["cdn.example"], False),
        ("https://cdn.example@other.example/a.png", ["cdn.example"], False),
        ("https://other.example\\@cdn.example/a.png", ["cdn.example"], False),
        ("https://other.example\\.cdn.example/a.png", ["*.cdn.example"], False),
        ("gs://uploads/a.png", ["uploads"], True),
        ("s3://private/a.png", ["uploads"], False),
        ("https://other.example/a.png", ["*"], True),
        ("file://cdn.example/a.png", ["*"], False),
        ("pictures/a.png", ["*"], False),
        ("https://[bad/a.png", ["*"], False),
    ],
)
def test_a_url_reaches_the_model_only_if_its_host_is_allowed(url, hosts, is_allowed):
    message = given(link(url), media_hosts=hosts)
    [block] = message.content
    assert block == {"type": "image", "url": url} if is_allowed else url in block["text"]
    assert [file["name"] for file in left_out(message)] == ([] if is_allowed else [url])
    assert to_parts(message) == [link(url)]


def test_a_file_handle_is_passed_on_unless_it_is_an_address():
    handles = ["file-abc", "https://generativelanguage.googleapis.com/v1beta/files/abc", "gs://private/a.png"]
    blocks = given(*(link(handle, "file") for handle in handles)).content
    assert [block.get("file_id") for block in blocks] == [*handles[:2], None]


@pytest.mark.parametrize(
    ("name", "mime_type", "data"),
    [
        ("a.txt", "text/plain", "Zoë,1".encode()),
        ("a.txt", "Text/Plain; charset=utf-8", "Zoë,1".encode("utf-8-sig")),
        ("a.txt", "text/plain", "Zoë,1".encode("utf-16")),
        ("A.CSV", "application/vnd.ms-excel", "Zoë,1".encode("cp1252")),
        ("a.md", "application/octet-stream", "Zoë,1".encode()),
        ("a", "application/ld+json", "Zoë,1".encode()),
    ],
)
def test_a_text_file_goes_as_text_and_is_still_a_file_on_screen(name, mime_type, data):
    part = upload("document", name, mime_type, data)
    message = given(part)
    assert message.content == [{"type": "text", "text": f"[The file {name}:]\nZoë,1\n[End of the file.]"}]
    assert (to_parts(message), left_out(message)) == ([part], [])


@pytest.mark.parametrize("value", ["data:image/png;base64,+/+/AA==", "DATA:image/png;BASE64,-_-_\r\nAA"])
def test_a_data_url_goes_as_its_bytes(value):
    assert given(link(value)).content == [{"type": "image", "mime_type": "image/png", "base64": "+/+/AA=="}]


def test_a_file_that_is_broken_is_left_out_with_the_reason():
    garbled = {**PHOTO, "source": {**PHOTO["source"], "value": "not base64!"}}
    parts = [
        garbled,
        upload("image", "b.png", "image/png", b""),
        upload("document", "c.txt", "text/plain", b"\0\1"),
    ]
    message = given(*parts)
    assert [file["reason"] for file in left_out(message)] == [
        "The file could not be read.",
        "The file is empty.",
        "The file is not text.",
    ]
    assert to_parts(message) == parts


def test_base64_that_names_a_file_on_the_server_is_not_passed_on(tmp_path, monkeypatch):
    (tmp_path / "Makefile").write_text("Ollama's client would send this.")
    monkeypatch.chdir(tmp_path)
    [block] = given({**PHOTO, "source": {**PHOTO["source"], "value": "Makefile"}}).content
    assert block["type"] == "text"


def refusals(messages, error):
    """The names that each attempt leaves out, until no file can be the cause."""
    steps, before = [], set()
    while replacements := {message.id: message for message in without_refused_files(messages, error)}:
        messages = [replacements.get(message.id, message) for message in messages]
        names = {file["name"] for message in messages for file in left_out(message)}
        steps.append(sorted(names - before))
        before = names
    return steps


def test_the_most_suspect_files_go_first():
    notes = upload("document", "notes.txt", "text/plain", b"A long text, longer than any of the others")
    messages = [given(PHOTO, PAPER, FILM, notes)]
    assert refusals(messages, ValueError("Bad")) == [["clip.mp4"], ["Q3 report.final.pdf"], ["cat.png"]]
    assert refusals(messages, ValueError("Bad image_url"))[1] == ["cat.png"]
    assert refusals(messages, ContextOverflowError("Too long"))[0] == ["notes.txt"]
    assert refusals(messages, TimeoutError()) == []


def test_a_file_that_a_model_has_answered_goes_only_if_the_error_names_its_kind():
    messages = [given(PHOTO), AIMessage("A cat", response_metadata={"model_name": "m"})]
    assert refusals(messages, ValueError("Bad tool schema")) == []
    assert refusals(messages, ValueError("This model takes no images")) == [["cat.png"]]


@models(among=PLAIN)
async def test_every_provider_gets_a_text_file_and_no_address(chat, reload):
    client, provider = await chat(Answer(["A list"]))
    # Gemini's class would download this from the mock, which would count the request.
    address = link(f"{provider.url}private.png")
    parts = [QUESTION, upload("document", "list.csv", "text/csv", b"milk,2"), address]
    turn = await client.run(parts)

    assert turn.said == [("helper", "A list")]
    [request] = provider.requests
    assert "milk,2" in sent(request)
    assert f"cannot see: {provider.url}private.png" in sent(request)
    told = [{"name": address["source"]["value"], "reason": "The model was given only its address."}]
    assert [event["value"]["files"] for event in turn.of_type("CUSTOM")] == [told]
    for asked, _ in (turn.messages, await reload(client)):
        assert (asked["content"], asked["metadata"]["leftOut"]) == (parts, told)


@models(among=PLAIN)
@with_and_without_checkpointer
async def test_no_provider_gets_an_unknown_or_a_broken_part(agent_url, saver):
    url, provider = await agent_url(Answer(["A cat"]), Answer(["Welcome"]), saver=saver)
    unknown = {"type": "hologram", "source": {"type": "data", "value": b64("in 3D"), "mimeType": "model/obj"}}
    garbled = {**PHOTO, "source": {**PHOTO["source"], "value": "not base64!"}}
    messages = [{"id": "asked", "role": "user", "content": [QUESTION, unknown, garbled, PHOTO]}]
    # The JavaScript client does not send a part that it does not know, so this is a later client's request.
    async with http_client() as http:
        for number in range(2):
            body = {"threadId": "t", "runId": f"r{number}", "messages": messages}
            lines = (await http.post(url, json=body)).text.splitlines()
            events = [json.loads(line[5:]) for line in lines if line.startswith("data:")]
            assert events[-1]["type"] == "RUN_FINISHED"
            [*_, snapshot] = of_type(events, "MESSAGES_SNAPSHOT")
            asked, *rest = snapshot["messages"]
            messages = [messages[0], *rest, {"id": "thanks", "role": "user", "content": "Thanks"}]

    assert [message["content"] for message in rest] == ["A cat", "Thanks", "Welcome"]
    assert asked["metadata"]["leftOut"] == [{"name": "cat.png", "reason": "The file could not be read."}]
    for request in map(sent, provider.requests):
        assert (PHOTO["source"]["value"] in request, "cannot see: cat.png" in request) == (True, True)
        assert not any(text in request for text in ("hologram", b64("in 3D"), "not base64!"))


@models("openai-chat")
async def test_an_allowed_host_is_handed_on(chat):
    client, provider = await chat(Answer(["A cat"]), media_hosts=["cdn.example"])
    await client.run([link("https://cdn.example/cat.png")])
    assert (
        provider.requests[0]["messages"][0]["content"][0]["image_url"]["url"] == "https://cdn.example/cat.png"
    )


@models("openai", "anthropic", "gemini", "bedrock", among=PLAIN)
async def test_the_same_pdf_twice(chat):
    client, provider = await chat(Answer(["Figures"]), Answer(["The same"]))
    await client.run([QUESTION, PAPER])
    assert (await client.run([QUESTION, PAPER])).said == [("helper", "The same")]
    assert [sent(request).count(PAPER["source"]["value"]) for request in provider.requests] == [1, 2]


@models(among=PLAIN)
@with_and_without_checkpointer
async def test_a_file_that_the_model_cannot_take_is_left_out_and_the_run_goes_on(chat, reload, saver):
    client, provider = await chat(Answer(["A cat"]), Answer(["Welcome"]), saver=saver)
    provider.cannot_take.append(FILM["source"]["value"])
    turn = await client.run([QUESTION, PHOTO, FILM])

    assert (turn.outcome, turn.said) == ({"type": "success"}, [("helper", "A cat")])
    for asked, _ in (turn.messages, await reload(client)) if saver else (turn.messages,):
        assert asked["content"] == [QUESTION, PHOTO, FILM]
        assert asked["metadata"]["leftOut"] == [{"name": "clip.mp4", "reason": REFUSED}]
    count = len(provider.requests)
    assert (await client.run("Thanks")).said == [("helper", "Welcome")]
    [request] = provider.requests[count:]
    assert PHOTO["source"]["value"] in sent(request)
    assert "cannot see: clip.mp4" in sent(request)


def refusing_films(*before):
    replies = list(before)

    def reply(messages):
        if replies:
            return replies.pop(0)
        return ValueError("No video") if '"video"' in json.dumps([m.content for m in messages]) else "A cat"

    return ScriptedModel(reply)


def nested(model):
    return parallel(agent=create_agent(model), checkpointer=InMemorySaver())


def functional(model):
    @entrypoint(checkpointer=InMemorySaver())
    async def agent(messages: list, *, previous=None):
        messages = [*(previous or []), *messages]
        reply = await model.ainvoke(messages)
        return entrypoint.final(value=reply, save=[*messages, reply])

    return agent


@pytest.mark.parametrize(
    "build", [nested, functional, lambda model: create_deep_agent(model, checkpointer=InMemorySaver())]
)
async def test_other_kinds_of_graph_go_on_too(serve, connect, build):
    model = refusing_films()
    client = await connect(await serve(create_app(build(model))))
    await client.run([QUESTION, FILM])
    turn = await client.run("Thanks")
    assert [content for _, content in turn.transcript] == [[QUESTION, FILM], "A cat", "Thanks", "A cat"]
    assert [m.type for m in model.seen[-1] if m.type != "system"] == ["human", "ai", "human"]
    assert len(model.seen) == 3


@with_and_without_checkpointer
async def test_a_tool_does_not_run_twice_and_the_next_message_works(serve, connect, saver):
    runs = []

    def pay() -> str:
        """Pay."""
        runs.append(1)
        return "Paid"

    graph = create_agent(refusing_films(call("pay")), [pay], checkpointer=saver and saver())
    client = await connect(await serve(create_app(graph)))
    await client.run([QUESTION, FILM])
    turn = await client.run("And now?")
    assert (turn.transcript[-1], runs) == (("assistant", "A cat"), [1])
    assert turn.messages[0]["metadata"]["leftOut"] == [{"name": "clip.mp4", "reason": REFUSED}]


@with_and_without_checkpointer
async def test_a_bad_request_that_no_file_caused_costs_the_user_no_file(serve, connect, saver):
    model = ScriptedModel([*[ValueError("Bad tool schema")] * 3, "A cat"])
    client = await connect(await serve(create_app(create_agent(model, checkpointer=saver and saver()))))
    failed = await client.run([QUESTION, PHOTO, FILM])
    assert failed.events[-1]["type"] == "RUN_ERROR"
    assert not failed.messages[0]["metadata"].get("leftOut")
    await client.run()
    assert model.seen[-1][0].content == model.seen[0][0].content
