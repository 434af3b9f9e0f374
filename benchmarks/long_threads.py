"""What a turn costs as its thread grows: `python -m benchmarks.long_threads [ROW ...]`.

A figure is this process's CPU time, the least of several turns, so it leaves out a database server's share.
The app is called as ASGI with no socket. "Graph alone" drains plain `astream_events` on a thread of the same
length in the same checkpointer. "First" is the first turn that a worker serves of a thread, when it has to
read the whole record.
"""

import argparse
import asyncio
import json
import tempfile
import time
from contextlib import asynccontextmanager
from functools import partial
from uuid import uuid4

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from agui_langgraph import create_app
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.testing import ScriptedModel
from tests.support.services import postgres

REPEATS = 9
QUESTION, ANSWER = "A question of a usual length. " * 3, "An answer. " * 10


class State(MessagesState):
    document: dict


def chat(saver, window=None):
    model = ScriptedModel(lambda _: ANSWER)

    async def answer(state):
        reply = await model.ainvoke(state["messages"][-10:])
        model.seen.clear()
        old = state["messages"][:-window] if window else []
        document = {"document": {**state["document"], "version": reply.id}} if "document" in state else {}
        return {"messages": [*(RemoveMessage(id=message.id) for message in old), reply], **document}

    return StateGraph(State).add_node(answer).add_edge(START, "answer").compile(checkpointer=saver)


class Tab:
    """A stock client, or with `intent` one that sends only what is new."""

    def __init__(self, app, *, intent=False, thread_id=None):
        self.app, self.intent, self.thread_id = app, intent, thread_id or uuid4().hex
        self.view = Transcript()

    async def send(self, text=QUESTION):
        """Returns the server's CPU time."""
        message, state = {"id": uuid4().hex, "role": "user", "content": text}, self.view.state
        messages = [*self.view.messages(), message]
        self.view = Transcript(messages, state)
        body = {"threadId": self.thread_id, "runId": uuid4().hex, "protocolVersion": "1.0"}
        if self.intent and "_agui" in state:
            body |= {"messages": [message], "state": {"_agui": state["_agui"]}}
        else:
            body |= {"messages": messages, "state": state}
        body |= {"forwardedProps": {"intent": "send"}} if self.intent else {}
        spent, reply = await call(self.app, "/", json.dumps(body).encode())
        events = [json.loads(line[5:]) for line in reply.split(b"\n") if line.startswith(b"data:")]
        assert events[-1]["outcome"] == {"type": "success"}, events[-1]
        for event in events:
            self.view.apply(event)
        return spent

    async def read(self, query):
        """Returns the server's CPU time."""
        spent, reply = await call(self.app, f"/threads/{self.thread_id}?{query}")
        assert json.loads(reply)["messages"]
        return spent

    async def load(self):
        thread = json.loads((await call(self.app, f"/threads/{self.thread_id}"))[1])
        self.view = Transcript(thread["messages"], thread["state"])


async def call(app, path, body=b""):
    incoming, sent = asyncio.Queue(), []
    incoming.put_nowait({"type": "http.request", "body": body})

    async def send(message):
        sent.append(message.get("body", b""))

    path, _, query = path.partition("?")
    scope = {
        "type": "http",
        "method": "POST" if body else "GET",
        "path": path,
        "query_string": query.encode(),
    }
    began = time.process_time()
    await app({**scope, "headers": [(b"content-type", b"application/json")]}, incoming.get, send)
    return time.process_time() - began, b"".join(sent)


async def alone(graph, thread_id):
    began = time.process_time()
    config = {"configurable": {"thread_id": thread_id}}
    async for _ in graph.astream_events({"messages": [HumanMessage(QUESTION)]}, config, version="v2"):
        pass
    return time.process_time() - began


async def least(turn):
    return 1000 * min([await turn() for _ in range(REPEATS)])


def past(turns):
    pairs = [(HumanMessage(QUESTION), AIMessage(ANSWER)) for _ in range(turns)]
    return [message for pair in pairs for message in pair]


async def with_values(graph, **values):
    """The id of a new thread that has these values."""
    thread_id = uuid4().hex
    await graph.aupdate_state({"configurable": {"thread_id": thread_id}}, values, as_node="answer")
    return thread_id


@asynccontextmanager
async def opened(name):
    if name == "memory":
        yield InMemorySaver()
    elif name == "SQLite":
        with tempfile.TemporaryDirectory() as folder:
            async with AsyncSqliteSaver.from_conn_string(f"{folder}/threads.db") as saver:
                yield saver
    else:
        async with postgres() as database, AsyncPostgresSaver.from_conn_string(database) as saver:
            await saver.setup()
            yield saver


def report(name, ours, other, other_name):
    print(f"{name:<58}{ours:8.1f} ms{ours / other:6.2f} x {other_name} ({other:.1f} ms)", flush=True)


async def window():
    for name in ("memory", "SQLite"):
        async with opened(name) as saver:
            graph = chat(saver, window=10)
            app = create_app(graph)
            short, long = Tab(app, intent=True), Tab(app, intent=True)
            for tab, turns in ((short, 20), (long, 500)):
                for _ in range(turns):
                    await tab.send()
            early = await least(short.send)
            report(f"Turn 500 with a window, {name}", await least(long.send), early, "turn 20")
            long.app = create_app(graph)
            report(f"Turn 500 with a window, {name}, first", 1000 * await long.send(), early, "turn 20")


async def long():
    """The past is imported in one go: running 1,000 turns would fill the database with their checkpoints."""
    for name in ("SQLite", "Postgres"):
        async with opened(name) as saver:
            graph = chat(saver)
            plain = await with_values(graph, messages=past(1000))
            base = await least(lambda graph=graph, plain=plain: alone(graph, plain))
            for client in ("intent", "stock"):
                thread_id = await with_values(graph, messages=past(1000))
                tab = Tab(create_app(graph), intent=client == "intent", thread_id=thread_id)
                await tab.load()
                await tab.send()
                report(f"Turn 1,000, {name}, {client} client", await least(tab.send), base, "graph alone")


async def state():
    rows = [
        {"id": n, "title": f"Row {n} " + "x" * 40, "done": False, "tags": ["a", "b"]} for n in range(10_000)
    ]
    for name in ("memory", "SQLite"):
        async with opened(name) as saver:
            graph = chat(saver)
            plain = await with_values(graph, document={"rows": rows})
            base = await least(lambda graph=graph, plain=plain: alone(graph, plain))
            for client in ("intent", "stock"):
                tab = Tab(create_app(graph, shared_state=["document"]), intent=client == "intent")
                tab.view = Transcript([], {"document": {"rows": rows}})
                await tab.send()
                report(
                    f"1 MB of shared state, {name}, {client} client",
                    await least(tab.send),
                    base,
                    "graph alone",
                )


async def edit():
    times = []
    for turns in (100, 200, 400):
        async with opened("SQLite") as saver:
            graph, thread_id = chat(saver), uuid4().hex
            for _ in range(turns):
                await graph.ainvoke({"messages": [QUESTION]}, {"configurable": {"thread_id": thread_id}})
            tab = Tab(create_app(graph), thread_id=thread_id)
            await tab.load()
            tab.view = Transcript(tab.view.messages()[:2], tab.view.state)
            times.append(1000 * await tab.send("Edited"))
            assert len(tab.view.messages()) == 4
            report(f"Edit of turn 2 of {turns} that LangGraph made, SQLite", times[-1], times[0], "100 turns")


async def history():
    async with opened("SQLite") as saver:
        graph = chat(saver, window=10)
        tabs = [Tab(create_app(graph), intent=True) for _ in range(2)]
        for tab, turns in zip(tabs, (50, 500), strict=True):
            for _ in range(turns):
                await tab.send()
        for query in ("limit=20", "", "dialect=ai-sdk"):
            few, many = [await least(partial(tab.read, query)) for tab in tabs]
            report(f"History of 500 turns, SQLite, {query or 'whole'}", many, few, "50 turns")


ROWS = {row.__name__: row for row in (window, long, state, edit, history)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)} (default: all)")
    for row in parser.parse_args().rows or ROWS:
        asyncio.run(ROWS[row]())
