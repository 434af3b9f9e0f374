import copy
import json

from hypothesis import given
from hypothesis import strategies as st

from agui_langgraph.protocol.patches import as_json, diff, patched_copy

values = st.recursive(
    st.sampled_from([None, True, False, 0, 1, "a", "b"]),
    lambda inner: (
        st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from(["a", "b/c", "~", ""]), inner)
    ),
    max_leaves=15,
)


def exactly(value):
    """Tells True from 1."""
    return json.dumps(value, sort_keys=True)


@given(values, values)
def test_a_diff_turns_one_value_into_the_other_and_leaves_it_alone(old, new):
    old, new = {"key": old}, {"key": new}
    before = copy.deepcopy(old)
    assert exactly(patched_copy(old, diff(old, as_json(new, old)))) == exactly(new)
    assert exactly(old) == exactly(before)


def test_a_small_change_to_a_long_list_is_a_small_patch():
    old = [{"n": n} for n in range(1000)]
    assert diff(old, [*old[1:], {"n": 1000}]) == [
        {"op": "remove", "path": "/0"},
        {"op": "add", "path": "/999", "value": {"n": 1000}},
    ]
    assert diff(old, [*old[:500], "new", *old[500:]]) == [{"op": "add", "path": "/500", "value": "new"}]


def test_a_change_in_place_is_found():
    source = {"rows": [1, 2]}
    old = copy.deepcopy(source)
    source["rows"].append(3)
    assert diff(old, as_json(source, old, source)) == [{"op": "add", "path": "/rows/2", "value": 3}]


@given(st.data())
def test_a_long_list_is_followed_through_changes_in_place_and_new_items(data):
    source = [{"n": n, "flag": 1} for n in range(100)]
    old, new = copy.deepcopy(source), list(source)
    positions = st.lists(st.integers(0, 99), max_size=4)
    for position in data.draw(positions):
        source[position]["n"] = "changed in place"
    for position in data.draw(positions):
        new[position] = {**new[position], "flag": True}
    new += data.draw(st.lists(values, max_size=2))
    assert exactly(patched_copy(old, diff(old, as_json(new, old, source)))) == exactly(new)
