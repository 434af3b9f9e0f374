"""What the server hands out under /playground."""

import pytest
from starlette.exceptions import HTTPException

from agui_langgraph import Caller, create_app
from agui_langgraph.http.playground import Playground
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat
from tests.support import http_client


@pytest.fixture
def get(serve):
    async def get(*paths, **options):
        url = await serve(create_app(chat(ScriptedModel(["Hi"])), **options))
        async with http_client() as http:
            return [await http.get(f"{url}{path}") for path in paths]

    return get


def statuses(responses):
    return [response.status_code for response in responses]


async def test_the_page_has_a_strict_policy(get):
    [page] = await get("playground/", playground=Playground(image_hosts=["*.cdn.example"]))
    policy = dict(rule.split(" ", 1) for rule in page.headers["content-security-policy"].split("; "))
    assert (policy["default-src"], policy["img-src"]) == ("'none'", "data: *.cdn.example")
    assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == "'self'"


async def test_the_page_is_off_by_default_and_guarded_when_on(get):
    def authenticate(request):
        if "key" not in request.query_params:
            raise HTTPException(401)
        return Caller("ada")

    assert statuses(await get("playground/")) == [404]
    paths = ("playground/", "playground/config.json", "playground/?key")
    assert statuses(await get(*paths, playground=True, authenticate=authenticate)) == [401, 401, 200]


async def test_the_missing_slash_keeps_the_thread(get):
    [redirect] = await get("playground?thread=t1", playground=True)
    assert redirect.headers["location"] == "playground/?thread=t1"


async def test_the_root_leads_to_the_page_and_the_graph_is_served_only_with_it(get):
    root, graph = await get("", "playground/graph.json", playground=True)
    assert root.headers["location"] == "playground/"
    assert [node["id"] for node in graph.json()["nodes"]] == ["__start__", "speak", "__end__"]
    assert statuses(await get("", "playground/graph.json")) == [405, 404]


async def test_an_index_module_brings_its_neighbouring_modules_and_nothing_else(get, tmp_path):
    names = ("index.js", "gauge.js", ".env")
    for name in names:
        (tmp_path / name).touch()
    page = Playground(components=tmp_path / "index.js")
    assert statuses(await get(*(f"playground/custom/{name}" for name in names), playground=page)) == [
        200,
        200,
        404,
    ]


async def test_only_the_page_and_the_named_module_are_served(get, tmp_path):
    for name in ("mine.js", "neighbour.js"):
        (tmp_path / name).write_text(f"// {name}")
    paths = ["custom/index.js", "custom/neighbour.js", "%2e%2e/adapter.py", "page", "nothing.js", "a%00"]
    module, *others = await get(
        *(f"playground/{p}" for p in paths), playground=Playground(components=tmp_path / "mine.js")
    )
    assert module.text == "// mine.js"
    assert statuses(others) == [404] * 5


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"image_hosts": "e.example"}, "list of strings"),
        ({"image_hosts": ["https://e.example/"]}, "not a host name"),
        ({"image_hosts": ["e.example; script-src *"]}, "not a host name"),
        ({"components": "nowhere.js"}, "does not exist"),
    ],
)
def test_bad_settings_are_refused_at_once(settings, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        Playground(**settings)
