import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import spec from "commonmark-spec";
import MarkdownIt from "markdown-it";
import { parseBlocks } from "../../agui_langgraph/web/page/markdown/blocks.js";
import { buildBlock } from "../../agui_langgraph/web/page/markdown/build.js";
import { readDefinition } from "../../agui_langgraph/web/page/markdown/links.js";
import { imageAllowed, linkTarget } from "../../agui_langgraph/web/page/urls.js";

function treesOf(text, context = {}) {
  const blocks = parseBlocks(text, context);
  const defining = blocks.filter(({ kind }) => kind === "definition");
  const definitions = new Map(defining.map(({ lines }) => readDefinition(lines[0].text)).reverse());
  context = { imageHosts: ["img.example"], definitions, ...context };
  return blocks.filter((block) => !defining.includes(block)).map((block) => buildBlock(block, context));
}

/** A tree in one line, without the elements that are there only for layout. */
function outline(tree) {
  if (typeof tree === "string") return tree;
  const { tag, attributes: { href, src, start, title, alt, class: name, ...rest } = {}, marker } = tree;
  const inner = tree.children.map(outline).join("");
  if (marker) return `{${marker.name}}`;
  if (tag === "input") return "checked" in rest ? "☑" : "☐";
  if (tag === "annotation") return "";
  if (tag === "pre")
    return `pre<${rest["data-language"]}>(${tree.children.flatMap((code) => code.children).join("")})`;
  if (["span", "div", "semantics", "mrow"].includes(tag)) return inner;
  const detail = [href, src, start, alt, title, /^t[hd]$/.test(tag) && name].filter(Boolean).join(" ");
  return `${tag}${detail && `<${detail}>`}(${inner})`;
}

const parse = (text, context) => treesOf(text, context).map(outline).join("");

const markdownIt = new MarkdownIt({ html: false });
markdownIt.validateLink = () => true;
markdownIt.normalizeLink = markdownIt.normalizeLinkText = (address) => address;

/** The same outline, from markdown-it. Line ends are breaks and headings are two levels down, as on the page. */
function reference(text) {
  const closers = [];
  function write(token) {
    const { type, tag, nesting, content, children, info } = token;
    const [href, src, title, start, style] = ["href", "src", "title", "start", "style"].map((name) =>
      token.attrGet(name),
    );
    if (nesting < 0) return closers.pop();
    if (type === "inline") return children.map(write).join("");
    if (type === "image")
      return `img<${[src, children.map((each) => each.content).join(""), title].filter(Boolean).join(" ")}>()`;
    if (type === "code_inline") return `code(${content})`;
    if (tag === "code") return `pre<${markdownIt.utils.unescapeAll(info).trim().split(/\s/)[0]}>(${content})`;
    if (!nesting) return tag ? `${tag}()` : content;
    closers.push(tag === "a" && !linkTarget(href) ? "" : ")");
    if (tag === "a")
      return linkTarget(href) ? `a<${[linkTarget(href), title].filter(Boolean).join(" ")}>(` : "";
    if (tag === "ol") return `ol<${start ?? 1}>(`;
    if (tag === "th" || tag === "td") return `${tag}<${style?.split(":")[1] ?? "left"}>(`;
    return `${tag === "s" ? "del" : tag.replace(/^h(\d)/, (_, level) => `h${Math.min(+level + 2, 6)}`)}(`;
  }
  return markdownIt.parse(text, {}).map(write).join("");
}

const ANSWERS = new URL("answers/", import.meta.url);
for (const name of readdirSync(ANSWERS)) {
  const text = readFileSync(new URL(name, ANSWERS), "utf8");
  test(`${name} reads as markdown-it reads it, with either line end`, () => {
    assert.equal(parse(text), reference(text));
    assert.equal(parse(text.replaceAll("\n", "\r\n")), reference(text));
  });

  test(`a marker anywhere in ${name} is drawn once and changes nothing else`, () => {
    const plain = parse(text);
    for (let offset = 0; offset < text.search(/^\[.*\]:/m) - 2; offset += 3) {
      const [before, after, ...more] = parse(text, { markers: [{ offset, name: "§" }] }).split(
        /p\(\{§\}\)|\{§\}/,
      );
      assert.equal(before + after, plain, `at ${offset}`);
      assert.deepEqual(more, []);
    }
  });
}

/** The examples of the CommonMark specification that we knowingly read otherwise. */
const DEPARTURES = {
  "a bare address is a link": [
    14, 197, 209, 213, 488, 508, 511, 513, 518, 519, 546, 547, 548, 551, 552, 590, 602, 608, 611,
  ],
  "a definition is one line, outside lists and quotes": [193, 195, 196, 198, 208, 217, 218, 317, 541],
  "rare entities stay as written": [25],
  "a bullet nests under a number with less indent": [297],
  "seven stars in a row are text": [417],
};

test("the examples of the CommonMark specification read as markdown-it reads them", () => {
  const differing = spec.tests.filter(({ markdown, section }) => {
    if (section === "HTML blocks" || section === "Raw HTML") return false;
    // Only absolute addresses become links, and only listed hosts give images.
    const text = markdown.replaceAll("→", "\t").replace(/(?<=[( <])\/(?=[a-z]+)/g, "https://img.example/");
    const expected = reference(text);
    if (/img<(?!https:\/\/img)/.test(expected)) return false;
    return parse(text) !== expected;
  });
  assert.deepEqual(
    differing.map(({ number }) => number),
    Object.values(DEPARTURES)
      .flat()
      .sort((a, b) => a - b),
  );
});

const link = (address) => `a<${new URL(address).href}>(${address})`;
/** What models write, and CommonMark has no rule for. */
const CASES = [
  ["1. a\n  - b", "ol<1>(li(p(a)ul(li(p(b)))))"],
  ["**注意：**这是**「重点」**内容", "p(strong(注意：)这是strong(「重点」)内容)"],
  ["**Note:**x", "p(strong(Note:)x)"],
  ["- [ ] a\n- [x] **b**\n  - [X] c\n- [y] d", "ul(li(p(☐ a))li(p(☑ strong(b))ul(li(p(☑ c))))li(p([y] d)))"],
  [
    "x\n| a |\n|--:|\n| 1<br>2 |\nafter",
    "p(x)table(thead(tr(th<right>(a)))tbody(tr(td<right>(1br()2))))p(after)",
  ],
  ["See https://e.example/a_b_.", `p(See ${link("https://e.example/a_b")}_.)`],
  ["https://example.com/docs。然后重启", `p(${link("https://example.com/docs")}。然后重启)`],
  ["打开https://example.com/docs然后重启", `p(打开${link("https://example.com/docs")}然后重启)`],
  ["（https://e.example/wiki/2008年北京），好", `p(（${link("https://e.example/wiki/2008年北京")}），好)`],
  ["https://e.example/x에서", `p(${link("https://e.example/x")}에서)`],
  ["(https://e.example/Köln_(Stadt))—so", `p((${link("https://e.example/Köln_(Stadt)")})—so)`],
  [
    '“https://e.example/a” "https://e.example/b"',
    `p(“${link("https://e.example/a")}” "${link("https://e.example/b")}")`,
  ],
  ["**https://e.example/a**'s", `p(strong(${link("https://e.example/a")})'s)`],
  ["[https://e.example/a](https://e.example/b)", "p(a<https://e.example/b>(https://e.example/a))"],
  ["[[1]](<https://e.example/>)", "p(a<https://e.example/>([1]))"],
  ["[x](JaVaScRiPt:alert(1)) [y](&#106;avascript:1) [z](/threads)", "p(x y z)"],
  ["![a](https://e.example/a.png)", "p(a<https://e.example/a.png>(Image not loaded: a))"],
  ["[^1]: https://e.example", `p([^1]: ${link("https://e.example")})`],
  ["\\( x \\) and $a_i * b_i$", "p(math(mi(x)) and math(msub(mi(a)mi(i))mo(*)msub(mi(b)mi(i))))"],
  ["\\[\nx^2\n- \\frac12\n\\]\nafter", "p(math(msup(mi(x)mn(2))mo(−)mfrac(mn(1)mn(2))))p(after)"],
  ["$$\\sum_{i=1}^n \\sqrt[3]{\\pi}$$", "p(math(munderover(mo(∑)mi(i)mo(=)mn(1)mi(n))mroot(mi(π)mn(3))))"],
  ["\\(\\left(1.5\\text{ kg}\\right]\\)", "p(math(mo(()mn(1.5)mtext(\u00A0kg)mo(])))"],
  [
    "\\(\\begin{cases} 1 & a \\\\ 0 \\end{cases}\\)",
    "p(math(mo({)mtable(mtr(mtd(mn(1))mtd(mi(a)))mtr(mtd(mn(0))))mo()))",
  ],
  ["\\( \\unknown{a_1} * b_2 * c \\) \\({a\\)", "p(\\( \\unknown{a_1} * b_2 * c \\) \\({a\\))"],
  ["$$\nnever closed\n\n*text*", "p($$\nnever closed)p(em(text))"],
  ["$5 or $6, 5$/10$, $HOME/$USER, \\[1\\] \\$x$", "p($5 or $6, 5$/10$, $HOME/$USER, [1] $x$)"],
];
for (const [text, expected] of CASES) test(JSON.stringify(text), () => assert.equal(parse(text), expected));

test("marks that are still open do not show while the text grows", () => {
  for (const [text, expected] of [
    ["a **bo", "p(a strong(bo))"],
    ["a **", "p(a )"],
    ["a **b*", "p(a strong(b))"],
    ["2*3 is", "p(2*3 is)"],
    ["a `co", "p(a code(co))"],
    ["a [label](https://e.exa", "p(a label)"],
    ["```\nx\n``", "pre<>(x\n)"],
    ["Steps:\n-", "p(Steps:)"],
    ["a\n\n[1]: https://e.exa", "p(a)"],
  ]) {
    assert.equal(parse(text, { growing: true }), expected);
  }
});

test("a marker follows the text that ends at its offset", () => {
  for (const [text, expected] of [
    ["One.§ Two 🙂§", "p(One.{m} Two 🙂{m})"],
    ["> - a\n>   **b§** c§\n> - d", "blockquote(ul(li(p(abr()strong(b{m}) c{m}))li(p(d))))"],
    ["[la§bel](https://e.example/§x) `a§b` c", "p(a<https://e.example/x>(label){m}{m} code(ab){m} c)"],
    [
      "| a§ | b |\n|-|-|\n| c | d |§",
      "table(thead(tr(th<left>(a{m})th<left>(b)))tbody(tr(td<left>(c)td<left>(d{m}))))",
    ],
    ["```\na§\n```", "pre<>(a\n)p({m})"],
  ]) {
    const markers = [...text.matchAll(/§/g)].map(({ index }, count) => ({
      offset: index - count,
      name: "m",
    }));
    assert.equal(parse(text.replaceAll("§", ""), { markers }), expected);
  }
});

test("a mark repeated without end stops nesting, and keeps the text", () => {
  for (const mark of [
    ">",
    "- ",
    "*a ",
    "*",
    "[",
    "![",
    "[a](",
    "\\(",
    "$a ",
    "<a",
    " ",
    "https://a(",
    "> a\nb\n",
  ]) {
    assert.match(parse(`x\n${mark.repeat(20_000)}end`), /end/, mark);
  }
  assert.match(parse(`\\(${"{".repeat(900)}end${"}".repeat(900)}\\)`), /end/);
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
