"""Streaming Markdown and what it may load, in Chromium."""

import base64

from langchain_core.messages import AIMessage
from playwright.async_api import expect
from starlette.responses import Response

from agui_langgraph import create_app
from agui_langgraph.http.playground import Playground
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat
from tests.support.manual import snippets
from tests.support.programs import JS
from tests.web.support import ask, replies, send, settle

DOCUMENT = """# Title

Some **bold**, `code` and a [link](https://e.example/a_(b)).
#hashtag
-5 degrees
| a | b |
|---|--:|
| 1 | *2* |

1. one

2. two
   - nested

10. ten

```py
def f():

    return "```"
```
> quoted
> - item
***
**Last** words\r\nhere.
"""
ANSWERS = [path.read_text() for path in sorted((JS / "answers").glob("*.md"))]
MATH = r"""The roots of \( ax^2 + bx + c \) are

\[
x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}
\]

- [x] Solved
"""
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def app_saying(model, **settings):
    return create_app(chat(model), playground=Playground(**settings))


async def test_text_cut_anywhere_ends_as_if_it_came_whole(visit):
    page = await visit(app_saying(ScriptedModel(["unused"])))
    whole, *streamed = await page.evaluate(
        """async (text) => {
          const { MarkdownView } = await import("./page/markdown/view.js");
          return [text.length, 1, 2, 3, 7, 23, 47].map((step) => {
            const view = new MarkdownView({ imageHosts: [] });
            for (let end = step; end < text.length; end += step) view.update(text.slice(0, end), true);
            view.update(text);
            return view.element.innerHTML;
          });
        }""",
        "\n".join([DOCUMENT, *ANSWERS, MATH, DOCUMENT]),
    )
    expected = (
        "<h3>",
        "<table>",
        "<ol",
        "<ul>",
        "<pre",
        "<blockquote>",
        "<hr>",
        "<mfrac>",
        'title="The reference"',
    )
    assert all(tag in whole for tag in expected)
    assert set(streamed) == {whole}


async def test_markers_that_come_last_go_into_finished_blocks(visit):
    page = await visit(app_saying(ScriptedModel(["unused"])))
    text, kept = await page.evaluate(
        """async (text) => {
          const { MarkdownView } = await import("./page/markdown/view.js");
          const view = new MarkdownView({ imageHosts: [] });
          for (let end = 1; end <= text.length; end++) view.update(text.slice(0, end), true);
          const first = view.element.querySelector("p");
          const after = (words, label) =>
            ({ offset: text.indexOf(words) + words.length, draw: () => new Text(label) });
          const markers = [after("two\\n", "[2]"), after("one", "[1]"), after("Last.\\n\\n", "[3]")];
          view.update(text, false, markers);
          return [view.element.textContent, view.element.contains(first)];
        }""",
        "🙂 **one** more\n\n- two\n- three\n\nLast.\n\n",
    )
    assert (text, kept) == ("🙂 one[1] moretwo[2]threeLast.[3]", True)


async def test_math_is_laid_out_by_the_browser(visit):
    page = await visit(app_saying(ScriptedModel([MATH])))
    await ask(page, "Go")
    above, below = [await part.bounding_box() for part in await page.locator("mfrac > *").all()]
    assert above["y"] + above["height"] <= below["y"]
    await expect(page.locator("li input[type=checkbox]")).to_be_checked()


async def test_finished_blocks_are_never_touched_and_a_selection_survives(visit, puppet):
    page = await visit(app_saying(puppet))
    await send(page, "Go")
    puppet.say("First **block**.\n\n- a\n- b\n\nGrowing te")
    await expect(replies(page)).to_contain_text("Growing te")
    await replies(page).evaluate(
        """(root) => {
          const [first, list, last] = root.firstChild.children;
          window.touched = 0;
          const observer = new MutationObserver(() => window.touched++);
          const anything = { subtree: true, childList: true, characterData: true };
          for (const block of [first, list]) observer.observe(block, anything);
          window.blocks = [first, list, last];
          getSelection().setBaseAndExtent(last.firstChild, 0, last.firstChild, 7);
        }"""
    )

    puppet.say("xt with **bo")
    await expect(replies(page).locator("strong").last).to_have_text("bo")
    puppet.say("ld**.\n\n", DOCUMENT, end=True)
    await settle(page)

    result = await page.evaluate("[touched, blocks.every((block) => block.isConnected), `${getSelection()}`]")
    assert result == [0, True, "Growing"]


async def test_another_renderer_draws_the_blocks_that_it_wants(visit, tmp_path):
    (tmp_path / "math.js").write_text(snippets("playground.md", "js")[2])
    model = ScriptedModel(["So:\n\n$$e = m c^2$$\n\n*Done*"], delay=0.02)
    page = await visit(app_saying(model, components=tmp_path / "math.js"))
    await ask(page, "Go")
    assert (
        await replies(page).locator(".group").inner_html()
        == "<p>So:</p><samp>$$e = m c^2$$</samp><p><em>Done</em></p>"
    )


async def test_model_text_is_never_html_and_loads_only_allowed_images(serve, visit):
    asked = []

    async def pictures(scope, receive, send):
        asked.append(scope["path"])
        await Response(PIXEL, media_type="image/png")(scope, receive, send)

    allowed, other = [await serve(pictures, lifespan="off") for _ in range(2)]
    markup = f'<script>window.ran=1</script><img src="{other}tag" onerror="window.ran=1"><style>a{{}}</style>'
    text = f"""{markup}

[a](javascript:window.ran=1) [b](&#106;avascript:1) [c](data:text/html,x) [d](//e.example) <javascript:1>
[web](https://e.example/"onfocus="window.ran=1) [mail](mailto:a@e.example)
![yes]({allowed}yes) ![no]({other}no?secret=1) ![own](/health) ![svg](data:image/svg+xml;base64,AA)

```"><script>window.ran=1</script>
x
```
"""
    content = [{"type": "text", "text": text}, {"type": "image", "url": f"{other}part"}]
    model = ScriptedModel([AIMessage(content)], tags=[f"agent:{markup}"])
    page = await visit(app_saying(model, image_hosts=[allowed.split("/")[2]]))
    await ask(page, markup)
    conversation = page.locator("#conversation")

    await expect(conversation.locator("img")).to_have_js_property("naturalWidth", 1)
    await expect(page.locator("[data-component='agui.media']")).to_contain_text("Image not loaded")
    for shown in (replies(page), page.locator(".bubble"), page.locator(".lane h2")):
        await expect(shown).to_contain_text(markup)
    await expect(conversation.locator("script, style, [onfocus], [onerror]")).to_have_count(0)
    schemes = await conversation.locator("a").evaluate_all("(links) => links.map((link) => link.protocol)")
    assert set(schemes) == {"http:", "https:", "mailto:"}
    assert (asked, await page.evaluate("window.ran")) == (["/yes"], None)
