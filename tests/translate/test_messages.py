import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.messages import AIMessage, AIMessageChunk, RemoveMessage
from langgraph.cache.memory import InMemoryCache as NodeCache
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import CachePolicy, RetryPolicy

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import chain, chat, speaker
from tests.support import post, run_input, texts


async def test_empty_chunks_are_skipped_and_the_last_chunks_text_is_kept(run):
    last = AIMessageChunk("end", response_metadata={"finish_reason": "stop"})
    turn = await run(chat(ScriptedModel([["", "the ", "", last]], delay=0.005)))
    assert turn.said == [("LangGraph", "the end")]


@pytest.mark.parametrize("streams", [True, False])
async def test_blocks_of_reasoning_text_and_calls(run, checkpointer, streams):
    blocks = [{"type": "reasoning", "reasoning": "Let me think"}, {"type": "text", "text": "Here it is"}]
    reply = AIMessage(blocks, tool_calls=call("look", {"q": 1}, id="c").tool_calls)
    turn = await run(chat(ScriptedModel([reply], disable_streaming=not streams), checkpointer=checkpointer))
    *said, (closed_by, _) = turn.transcript[1:]

    assert list(texts(turn.events, "REASONING_MESSAGE_CONTENT").values()) == ["Let me think"]
    assert (said, closed_by) == ([("reasoning", "Let me think"), ("assistant", "Here it is")], "tool")
    assert texts(turn.events, "TOOL_CALL_ARGS")["c"].replace(" ", "") == '{"q":1}'
    assert not turn.of_type("MESSAGES_SNAPSHOT")


async def test_reasoning_may_resume_after_text(run):
    def block(kind, text, index):
        return AIMessageChunk([{"type": kind, kind: text, "index": index}])

    reply = [
        block("reasoning", "a", 0),
        block("text", "b", 1),
        block("reasoning", "c", 2),
        block("text", "d", 3),
    ]
    turn = await run(chat(ScriptedModel([reply])))
    assert turn.transcript[1:] == [("reasoning", "a\n\nc"), ("assistant", "b\n\nd")]


async def test_a_models_image_is_an_activity(run):
    reply = AIMessage(
        [{"type": "text", "text": "A cat"}, {"type": "image", "base64": "aGk=", "mime_type": "image/png"}]
    )
    turn = await run(chat(ScriptedModel([reply])))
    assert turn.messages[2]["activityType"] == "agui.media"
    assert turn.messages[2]["content"]["parts"][0]["source"]["value"] == "aGk="


@pytest.mark.parametrize(
    "returned",
    [
        [AIMessage("Hi")],
        AIMessage("Hi"),
        [("ai", "Hi")],
        ("ai", "Hi"),
        [{"role": "assistant", "content": "Hi"}],
    ],
)
async def test_a_message_without_a_model_comes_before_the_next_step(run, checkpointer, returned):
    def greet(state):
        return {"messages": returned}

    turn = await run(chain(greet, speaker(ScriptedModel(["Bye"])), checkpointer=checkpointer))
    assert [text for _, text in turn.said] == ["Hi", "Bye"]
    assert turn.transcript[1:] == [("assistant", "Hi"), ("assistant", "Bye")]
    assert not turn.of_type("MESSAGES_SNAPSHOT")


@pytest.mark.parametrize(
    "wrap", [AIMessage, lambda text: ("ai", text), lambda text: {"role": "assistant", "content": text}]
)
async def test_a_rewrapped_reply_appears_once(serve, connect, checkpointer, wrap):
    model = ScriptedModel(["Same words", "Same words"])

    async def answer(state):
        return {"messages": [wrap((await model.ainvoke(state["messages"])).text)]}

    client = await connect(await serve(create_app(chain(answer, checkpointer=checkpointer))))
    for count in (1, 2):
        turn = await client.run("Hi")
        assert turn.said == [("LangGraph", "Same words")]
        assert turn.transcript == [("user", "Hi"), ("assistant", "Same words")] * count
        assert not turn.of_type("MESSAGES_SNAPSHOT")


async def test_a_subgraphs_answer_copied_by_its_node_appears_once(run, checkpointer):
    inner = chat(ScriptedModel(["The answer"]))

    async def delegate(state):
        examples = [("user", "Example"), ("ai", "A private example"), *state["messages"]]
        return {"messages": [AIMessage((await inner.ainvoke({"messages": examples}))["messages"][-1].text)]}

    turn = await run(chain(delegate, checkpointer=checkpointer))
    assert turn.transcript == [("user", "Hello"), ("assistant", "The answer")]


async def test_chunks_that_a_node_adds_up_appear_once(run, checkpointer):
    async def answer(state):
        chunks = [chunk async for chunk in ScriptedModel(["Bit by bit"]).astream(state["messages"])]
        return {"messages": [sum(chunks[1:], chunks[0])]}

    turn = await run(chain(answer, checkpointer=checkpointer))
    assert turn.transcript[1:] == [("assistant", "Bit by bit")]


@pytest.mark.parametrize("how", ["policy", "with_retry", "with_fallbacks"])
async def test_a_retried_call_is_a_new_message(run, how):
    model = ScriptedModel([["Half an", ConnectionError()], "A whole answer"])
    wrapped = {
        "policy": model,
        "with_retry": model.with_retry(wait_exponential_jitter=False),
        "with_fallbacks": model.with_fallbacks([model]),
    }[how]
    builder = StateGraph(MessagesState).add_edge(START, "speak")
    builder.add_node(speaker(wrapped), retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    turn = await run(builder.compile())
    assert [text for _, text in turn.said] == ["Half an", "A whole answer"]


async def test_a_cached_reply_is_a_new_message(run):
    model = ScriptedModel(["Once"], cache=InMemoryCache())

    async def twice(state):
        await model.ainvoke("Same prompt")
        await model.ainvoke("Same prompt")

    assert (await run(chain(twice))).transcript[1:] == [("assistant", "Once")] * 2


async def test_a_cached_nodes_message_is_shown(serve):
    builder = StateGraph(MessagesState).add_edge(START, "speak")
    builder.add_node(speaker(ScriptedModel(["Once"])), cache_policy=CachePolicy(key_func=lambda _: "key"))
    url = await serve(create_app(builder.compile(cache=NodeCache())))
    for _ in range(2):
        assert list(texts(await post(url, run_input())).values()) == ["Once"]


async def test_what_the_graph_edits_or_removes_is_corrected(run, checkpointer):
    model = ScriptedModel(["Rude", "Off topic"])

    async def draft(state):
        return {"messages": [await model.ainvoke("1"), await model.ainvoke("2")]}

    def moderate(state):
        _, rude, off_topic = state["messages"]
        return {"messages": [AIMessage("Polite", id=rude.id), RemoveMessage(off_topic.id)]}

    turn = await run(chain(draft, moderate, checkpointer=checkpointer))
    assert turn.transcript == [("user", "Hello"), ("assistant", "Polite")]
    assert turn.messages[1]["metadata"]["agentId"] == "LangGraph"


async def test_usage_adds_up_per_model_and_counts_hidden_calls(run):
    def reply(tokens):
        return AIMessage(
            "Hi", usage_metadata={"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
        )

    async def think(state):
        await ScriptedModel([reply(10)], tags=["nostream"]).ainvoke("?")

    turn = await run(chain(think, speaker(ScriptedModel([reply(5)]))))
    [usage] = turn.events[-1]["usage"]
    assert (usage["model"], usage["inputTokens"], usage["outputTokens"]) == ("scripted", 15, 2)


async def test_a_draft_that_a_later_node_returns_appears_once(run, checkpointer):
    class State(MessagesState):
        draft: str

    async def write(state):
        return {"draft": (await ScriptedModel(["The draft"]).ainvoke("?")).text}

    def publish(state):
        return {"messages": [AIMessage(state["draft"])]}

    def repeat(state):
        return publish(state)

    turn = await run(chain(write, publish, repeat, state=State, checkpointer=checkpointer))
    assert turn.transcript[1:] == [("assistant", "The draft")] * 2
