import asyncio
from dataclasses import dataclass

import pytest
from ag_ui.core import AgentCapabilities
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from starlette.exceptions import HTTPException

from agui_langgraph import Caller, create_app
from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.testing import ScriptedModel, collect
from tests.graphs import chain, chat, parallel
from tests.support import http_client, open_stream, run_input
from tests.threads.test_state import State


@dataclass
class Account:
    plan: str


def authenticate(request):
    if not (user := request.headers.get("x-user")):
        raise HTTPException(401)
    config = {"configurable": {"locale": f"{user}-locale", "thread_id": "ignored"}}
    return Caller(user, config, Account(f"{user}-plan"))


async def authenticate_async(request):
    return authenticate(request)


@pytest.mark.parametrize("guard", [authenticate, authenticate_async])
async def test_callers_with_one_thread_id_never_meet(site, guard):
    def greet(state, config, runtime):
        words = [message.text for message in state["messages"] if message.type == "human"]
        return {"messages": [AIMessage(f"{words} {config['configurable']['locale']} {runtime.context.plan}")]}

    graph = (
        StateGraph(MessagesState, context_schema=Account).add_node(greet).add_edge(START, "greet").compile()
    )
    app = await site(graph, authenticate=guard)
    tabs = {user: app.new_tab(headers={"x-user": user}) for user in ("a", "b")}
    for user in ("a", "b", "a"):
        turn = await app.run(f"from {user}", tab=tabs[user])
    assert turn.said[0][1] == "['from a', 'from a'] a-locale a-plan"
    assert len((await app.run(tab=app.new_tab(headers={"x-user": "b"}))).messages) == 2


def test_thread_keys_cannot_collide():
    pairs = [
        ("a", "b:c"),
        ("a:b", "c"),
        ("a%3Ab", "c"),
        (None, "agui:a:b:c"),
        (None, "agui::agui:a:b:c"),
        (None, "c"),
    ]
    assert len({Caller(user).thread_key(thread) for user, thread in pairs}) == len(pairs)


async def test_runs_are_scoped_too(serve):
    async def wait(state):
        await asyncio.Event().wait()

    url = await serve(create_app(chain(wait, checkpointer=InMemorySaver()), authenticate=authenticate))
    body = run_input(thread_id="t/1", run_id="r")
    async with open_stream(url, body, {"x-user": "a"}) as mine, http_client(headers={"x-user": "b"}) as other:
        await mine.until("STEP_STARTED")
        assert (await other.get(f"{url}threads/t/1/runs/r/events")).status_code == 410
        assert (await other.post(f"{url}threads/t/1/runs/r/cancel")).json() == {"wasRunning": False}
        assert (await other.get(f"{url}threads/t/1")).json()["messages"] == []
        own = await other.post(f"{url}threads/t/1/runs/r/cancel", headers={"x-user": "a"})
        assert own.json() == {"wasRunning": True}


async def test_every_route_but_health_is_guarded(serve):
    app = create_app(chat(None), authenticate=authenticate, playground=True)
    url = await serve(app)
    async with http_client() as http:
        for route in app.routes:
            path = route.path_format.format_map(dict.fromkeys(route.param_convertors, "x"))
            response = await http.request(min(route.methods), url + path[1:])
            assert response.status_code == (200 if path == "/health" else 401), path


async def test_a_guard_that_returns_nothing_lets_nobody_in(serve):
    url = await serve(create_app(chat(None), authenticate=lambda request: None))
    async with http_client() as http:
        assert (await http.get(f"{url}threads/t")).status_code == 500


@pytest.mark.parametrize("sync", [True, False])
async def test_the_users_own_callbacks_get_every_token_in_order(sync):
    class Tokens(BaseCallbackHandler):
        def __init__(self):
            self.text = ""

        def on_llm_new_token(self, token, **kwargs):
            self.text += token

    model, callers, graphs = ScriptedModel(["one two three"]), Tokens(), Tokens()

    def blocking(state):
        model.invoke("?")

    graph = (chain(blocking) if sync else chat(model)).with_config(callbacks=[graphs])
    run = await collect(graph, "a", caller=Caller(config={"callbacks": [callers]}))
    assert callers.text == graphs.text == run.text["LangGraph"] == "one two three"
    assert not callers.run_inline
    assert not graphs.run_inline


async def test_capabilities_are_true_to_the_graph(serve):
    async def read(graph, **options):
        async with http_client() as http:
            response = await http.get(await serve(create_app(graph, **options)) + "capabilities")
        return AgentCapabilities.model_validate(response.json(), extra="forbid")

    plain = await read(chat(None))
    assert not any(
        [plain.human_in_the_loop.interrupts, plain.state.deltas, plain.state.persistent_state, plain.tools]
    )
    rich = await read(parallel(State, InMemorySaver(), scout=chat(None)), shared_state=["log"])
    assert all([rich.human_in_the_loop.interrupts, rich.state.deltas, rich.state.persistent_state])
    assert ([agent.name for agent in rich.multi_agent.subagents], rich.custom["sharedState"]) == (
        ["scout"],
        ["log"],
    )
    agent = await read(create_agent(ScriptedModel([]), middleware=[FrontendMiddleware()], name="clerk"))
    assert (agent.identity.name, agent.tools.client_provided) == ("clerk", True)
