"""Any sequence of operations leaves the real client's tree equal to the server's, and to a plain model's."""

import copy
import random

import pytest
from jsonpointer import escape, resolve_pointer, set_pointer
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy

from agui_langgraph import ui
from tests.ui.support import assert_history_matches, components

KEYS = ["a", "b/c", "~", "", "0", "é", "-", "constructor"]


class Player:
    """Makes random calls, and does the same to `tree`: id to name, props, parent and status."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.tree = {}

    def turn(self):
        handles = {}
        for _ in range(self.random.randrange(60)):
            live = [key for key in handles if key in self.tree]
            if not live or self.random.random() < 0.2:
                handle = self.mount()
                handles[handle.id] = handle
            else:
                operations = [self.patch, self.append, self.fail, self.supersede, self.unmount, self.retract]
                self.random.choices(operations, [10, 14, 1, 1, 1, 1])[0](handles[self.random.choice(live)])
        for node in self.tree.values():
            node["status"] = "done" if node["status"] == "streaming" else node["status"]

    def mount(self):
        name, props = self.random.choice(["card", "table"]), {key: self.value(2) for key in self.keys()}
        key = self.random.choice([None, *"uvwxyz"])
        parent = self.random.choice([None, *(other for other in self.tree if other not in self.family(key))])
        handle = ui.mount(name, props, id=key, parent=parent)
        self.tree[handle.id] = {"name": name, "props": props, "parent": parent, "status": "streaming"}
        return handle

    def patch(self, handle):
        if props := self.editable(handle):
            path, target = self.random.choice(list(places(props["props"])))
            if isinstance(target, dict):
                path += f"/{escape(self.random.choice(KEYS))}"
            value = self.value(2)
            handle.patch(path, value)
            set_pointer(props, f"/props{path}", copy.deepcopy(value))

    def append(self, handle):
        node = self.editable(handle)
        if growing := node and [place for place in places(node["props"]) if isinstance(place[1], str | list)]:
            path, target = self.random.choice(growing)
            value = self.text() if isinstance(target, str) else self.value(1)
            handle.append(path, value)
            grown = resolve_pointer(node["props"], path) + (value if isinstance(target, str) else [value])
            set_pointer(node["props"], path, grown)

    def fail(self, handle):
        handle.fail("It broke")
        if node := self.editable(handle):
            node["status"] = "failed"

    def supersede(self, handle):
        ui.rollback(handle, soft=True)
        self.tree[handle.id]["status"] = "superseded"

    def unmount(self, handle):
        handle.unmount()
        self.drop(handle.id)

    def retract(self, handle):
        ui.rollback(handle.id)
        self.drop(handle.id)

    def drop(self, key):
        for member in self.family(key):
            del self.tree[member]

    def family(self, key):
        children = [child for child, node in self.tree.items() if key and node["parent"] == key]
        return [key, *(member for child in children for member in self.family(child))]

    def editable(self, handle):
        return self.tree[handle.id] if self.tree[handle.id]["status"] == "streaming" else None

    def keys(self):
        return self.random.sample(KEYS, self.random.randrange(4))

    def text(self):
        return self.random.choice(["", "x", "😀\n\u2028", "long " * 200])

    def value(self, depth):
        kind = self.random.randrange(5 if depth else 3)
        if kind == 3:
            return [self.value(depth - 1) for _ in range(self.random.randrange(3))]
        if kind == 4:
            return {key: self.value(depth - 1) for key in self.keys()}
        return self.text() if kind else self.random.choice([None, True, 0, -1.5])


def places(value, path=""):
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, f"{path}/{escape(str(key))}")


@pytest.mark.parametrize("seed", range(25))
async def test_the_clients_tree_equals_the_servers(client_of, seed):
    player, is_first_try = Player(seed), True

    def play(state):
        nonlocal is_first_try
        if is_first_try and player.random.random() < 0.3:
            is_first_try = False
            ui.mount("card", {"text": "abandoned"}, parent=player.random.choice([None, *player.tree]))
            raise ConnectionError
        is_first_try = True
        player.turn()

    async def play_async(state):
        play(state)

    builder = StateGraph(MessagesState).add_edge(START, "play")
    retry = RetryPolicy(initial_interval=0, jitter=False)
    builder.add_node("play", play if seed % 2 else play_async, retry_policy=retry)
    client = await client_of(builder.compile(checkpointer=InMemorySaver()))
    for _ in range(4):
        turn = await client.run("Go")
        assert turn.outcome == {"type": "success"}
        assert player.tree == {
            m["id"]: {
                "name": m["activityType"],
                "props": m["content"],
                "parent": m["metadata"].get("parentId"),
                "status": m["metadata"]["status"],
            }
            for m in components(turn.messages)
        }
        await assert_history_matches(client)
