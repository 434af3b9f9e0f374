"""The graphs that every contender serves, and the requests sent to them."""

import asyncio
import os
import time
from dataclasses import dataclass
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

WORDS = [" the", " graph", " streams", " each", " token", " to", " a", " browser", ","]
# For each prompt, when the paced model gave up each token. The clock is the machine's, so clients can use it.
TOKEN_TIMES: dict[str, list[float]] = {}
# The environment variable with the address of benchmarks/model_server.py.
MODEL_URL = "BENCHMARK_MODEL_URL"


@dataclass(frozen=True)
class Workload:
    title: str
    tokens: int
    # Runs in each round; they overlap if the model is paced.
    runs: int
    steps: int = 1
    history: int = 0
    items: int = 0
    tokens_per_second: float = 0
    # Whether the model is `ChatOpenAI` on a mock provider, rather than `Talker`.
    real_class: bool = False
    rounds: int = 6

    @property
    def text(self):
        return "".join(WORDS[n % len(WORDS)] for n in range(self.tokens)) * self.steps

    def request(self):
        """The next turn of a thread, as the stock client sends it: all its messages and all its state."""
        history = [
            {
                "id": f"m{n}",
                "role": "assistant" if n % 2 else "user",
                "content": f"Message {n}. " + "text " * 78,
            }
            for n in range(self.history)
        ]
        items = [{"id": n, "done": False, "text": f"Item {n:03}. " + "word " * 11} for n in range(self.items)]
        prompt = {"id": str(uuid4()), "role": "user", "content": str(uuid4())}
        ids = {"threadId": str(uuid4()), "runId": str(uuid4()), "protocolVersion": "1.0"}
        rest = {"state": {"items": items} if items else {}, "tools": [], "context": [], "forwardedProps": {}}
        return {**ids, "messages": [*history, prompt], **rest}

    def model(self):
        if not self.real_class:
            return Talker(tokens=self.tokens, rate=self.tokens_per_second)
        from langchain_openai import ChatOpenAI

        # With `streaming`, plain `ainvoke` reads the same stream as the others do.
        return ChatOpenAI(
            model="mock",
            base_url=os.environ[MODEL_URL],
            api_key="unused",
            streaming=True,
            use_responses_api=False,
        )

    def graph(self):
        return self.builder().compile(checkpointer=InMemorySaver())

    def builder(self):
        model = self.model()

        def step(number):
            async def node(state):
                update = {"messages": [await model.ainvoke(state["messages"])]}
                if self.items:
                    update["items"] = [
                        {**it, "done": True} if it["id"] == number else it for it in state["items"]
                    ]
                return update

            return f"step{number}", node

        builder = StateGraph(State).add_sequence([step(number) for number in range(self.steps)])
        return builder.add_edge(START, "step0")


WORKLOADS = {
    "openai": Workload(
        "ChatOpenAI, 20 streams at 50 tokens/s",
        tokens=200,
        runs=20,
        tokens_per_second=50,
        real_class=True,
        rounds=4,
    ),
    "long": Workload("One answer of 3,000 tokens", tokens=3000, runs=3),
    "short": Workload("Many answers of 30 tokens", tokens=30, runs=60),
    "steps": Workload(
        "8 steps, 100 messages, 50 kB of state", tokens=100, runs=3, steps=8, history=100, items=530
    ),
    "paced": Workload("20 streams at 50 tokens/s", tokens=200, runs=20, tokens_per_second=50, rounds=2),
}


class State(MessagesState):
    items: list[dict]


class Talker(BaseChatModel):
    """As cheap as a chat model can be, so that what is measured is the server."""

    tokens: int
    rate: float = 0

    @property
    def _llm_type(self):
        return "talker"

    def _generate(self, *args, **kwargs):
        raise NotImplementedError("Every contender streams.")

    async def _astream(self, messages, *args, **kwargs):
        times = TOKEN_TIMES.setdefault(messages[-1].text, []) if self.rate else None
        for n in range(self.tokens):
            if self.rate:
                await asyncio.sleep(1 / self.rate)
                times.append(time.monotonic())
            yield ChatGenerationChunk(message=AIMessageChunk(content=WORDS[n % len(WORDS)]))
        # As providers do; ag-ui-langgraph ends its message on it.
        last = AIMessageChunk(content="", response_metadata={"finish_reason": "stop"}, chunk_position="last")
        yield ChatGenerationChunk(message=last)
