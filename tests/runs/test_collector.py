import gc

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat
from tests.support import post, run_input, serving


async def test_the_hosts_own_freeze_is_neither_added_to_nor_undone():
    def is_walked(target):
        return any(each is target for each in gc.get_objects())

    frozen_by_the_host = []
    gc.freeze()
    try:
        made_later = []
        async with serving(create_app(chat(ScriptedModel(["Hi"])))) as url:
            await post(url, run_input())
            assert is_walked(made_later)
        assert not is_walked(frozen_by_the_host)
    finally:
        gc.unfreeze()
