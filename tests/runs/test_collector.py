import gc

from starlette.applications import Starlette
from starlette.routing import Mount

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat
from tests.support import serving


async def test_only_an_app_that_is_the_whole_server_freezes_what_was_loaded_and_only_while_it_serves():
    app, loaded = create_app(chat(ScriptedModel([]))), []

    def is_walked():
        return any(each is loaded for each in gc.get_objects())

    async with serving(Starlette(routes=[Mount("/agent", app)])):
        assert is_walked()
    async with serving(app):
        assert not is_walked()
    assert is_walked()
