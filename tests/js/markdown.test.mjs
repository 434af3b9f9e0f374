import assert from "node:assert/strict";
import { test } from "node:test";
import { buildBlock, splitBlocks } from "../../agui_langgraph/web/page/markdown/blocks.js";
import { imageAllowed } from "../../agui_langgraph/web/page/urls.js";

function outline(tree) {
  if (typeof tree === "string") return tree;
  const { href, src, start } = tree.attributes ?? {};
  const detail = href ?? src ?? start;
  return `${tree.tag}${detail ? `<${detail}>` : ""}(${tree.children.map(outline).join("")})`;
}

function parse(text, growing = false) {
  const context = { imageHosts: ["img.example"], growing };
  return splitBlocks(text.split("\n"))
    .map((block) => outline(buildBlock(block, context)))
    .join(" ");
}

const CASES = [
  ["**a** *b* `c` ~~d~~ ***e***", "p(strong(a) em(b) code(c) del(d) strong(em(e)))"],
  ["**a *b*** and *a **b** c*", "p(strong(a em(b)) and em(a strong(b) c))"],
  ["**Note:** x", "p(strong(Note:) x)"],
  ["snake_case_name, 2 * 3 * 4, _it_, \\*no\\*", "p(snake_case_name, 2 * 3 * 4, em(it), *no*)"],
  ["**open and `tick", "p(**open and `tick)"],
  ["``a ` *b*``", "p(code(a ` *b*))"],
  ["# One\ntext\n\n---\n> q\n> r", "h3(One) p(text) hr() blockquote(p(qbr()r))"],
  ["- a\n  - b\n- c\n\nafter", "ul(li(p(a)ul(li(p(b))))li(p(c))) p(after)"],
  ["3. a\n\n   more\n4. b\n- c", "ol<3>(li(p(a)p(more))li(p(b))) ul(li(p(c)))"],
  ["1. a\n  - b", "ol<1>(li(p(a)ul(li(p(b)))))"],
  ["1. a\n   ```\n   x\n\n   y\n   ```", "ol<1>(li(p(a)pre(code(x\n\ny\n))))"],
  ["```js\n# no\n\n*x*\n```\nend", "pre(code(# no\n\n*x*\n)) p(end)"],
  ["````\n```\n````", "pre(code(```\n))"],
  [
    "x\n| a | b |\n|:--|--:|\n| 1 \\| 2 | **c** |",
    "p(x) div(table(thead(tr(th(a)th(b)))tbody(tr(td(1 | 2)td(strong(c))))))",
  ],
  ['[a *b*](https://e.example/x_(y) "t")', "p(a<https://e.example/x_(y)>(a em(b)))"],
  ["See https://e.example/a_b.", "p(See a<https://e.example/a_b>(https://e.example/a_b).)"],
  ["<mailto:a@e.example>", "p(a<mailto:a@e.example>(mailto:a@e.example))"],
  ["[x](JaVaScRiPt:alert(1)) [y](data:text/html,1) [z](/threads)", "p(span(x) span(y) span(z))"],
  ["![a](https://img.example/a.png)", "p(img<https://img.example/a.png>())"],
  ["![a](https://e.example/a.png)", "p(span(a<https://e.example/a.png>(Image not loaded: a)))"],
  ["<b onclick=x>1 & 2</b>", "p(<b onclick=x>1 & 2</b>)"],
];

for (const [text, expected] of CASES) test(JSON.stringify(text), () => assert.equal(parse(text), expected));

test("marks that are still open do not show while the text grows", () => {
  assert.equal(parse("a **bo", true), "p(a strong(bo))");
  assert.equal(parse("a **", true), "p(a strong())");
  assert.equal(parse("a **b*", true), "p(a strong(bem()))");
  assert.equal(parse("a `co", true), "p(a code(co))");
  assert.equal(parse("a [label](https://e.exa", true), "p(a label)");
  assert.equal(parse("```\nx\n``", true), "pre(code(x\n))");
});

test("deep nesting stops nesting, and keeps the text", () => {
  for (const mark of [">", "- ", "*a ", "["]) assert.match(parse(`${mark.repeat(20_000)}end`), /end/);
});

test("an image host matches whole names only", () => {
  const allowed = (address) => imageAllowed(address, ["img.example", "*.cdn.example"]);
  assert.ok(allowed("https://IMG.example/a") && allowed("https://a.cdn.example/a"));
  for (const host of [
    "img.example.other.example",
    "img.example@other.example",
    "xcdn.example",
    "img.example:81",
  ]) {
    assert.ok(!allowed(`https://${host}/a`), host);
  }
  assert.ok(!allowed("data:image/svg+xml;base64,AA"));
});
