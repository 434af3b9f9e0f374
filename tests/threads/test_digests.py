"""A digest must survive a real JavaScript engine, and nothing else."""

import json
import random
import subprocess

import pytest

from agui_langgraph.threads.digests import Recogniser, digest
from tests.support.programs import need

NUMBERS = [0, -0.0, 1.0, 1.5, 0.1 + 0.2, 1e-7, 1e15, 1e16, 1.5e20, 1e21, 1e100, 2**53 + 1, -(10**19), 10**25]
ECHO = "process.stdout.write(JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8'))))"


def any_value(dice, depth=0):
    kind = dice.choice(["leaf", "list", "object"] if depth < 3 else ["leaf"])
    if kind == "leaf":
        return dice.choice([*NUMBERS, None, True, "v1.0,", "é\u2028🙂", "1e16]"])
    items = [any_value(dice, depth + 1) for _ in range(dice.randrange(4))]
    return items if kind == "list" else dict(zip(dice.sample(["b", "a", "10", "2"], 4), items, strict=False))


def test_a_value_that_came_back_from_javascript_has_the_same_digest():
    dice = random.Random(0)
    values = [*NUMBERS, *(any_value(dice) for _ in range(500))]
    echoed = subprocess.run(
        [need("node"), "-e", ECHO], input=json.dumps(values).encode(), capture_output=True
    )
    assert list(map(digest, json.loads(echoed.stdout))) == list(map(digest, values))


@pytest.mark.parametrize(
    ("before", "after"),
    [([1, 2], [2, 1]), ("v1.0, or later", "v1, or later"), (1, True), ({"a": 1, "b": 0}, {"a": 0, "b": 1})],
)
def test_a_small_change_in_a_large_value_changes_its_digest(before, after):
    padding = "x" * 100_000
    assert digest([padding, before]) != digest([padding, after])


def test_a_digest_that_version_1_stored_is_recognised():
    held = Recogniser({"same": {"b": 1, "a": ["é"]}, "other": 2})
    assert held.keys_in({"same": "e4c1fcbb21abc0e0", "other": "e4c1fcbb21abc0e0"}) == {"same"}
