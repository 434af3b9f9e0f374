/** A message's citations, as numbers in its text and a list under it. */
import { el } from "../dom.js";
import { asList, asText, isRecord } from "../format.js";
import { linkTarget } from "../urls.js";

/** @typedef {{ number: number, href?: string, title: string, quotes: Set<string> }} Source */

/** @param {unknown} citations Those of one source share a number. */
export function drawSources(citations) {
  /** @type {Map<string, Source>} */
  const sources = new Map();
  /** @type {Map<string, { offset: number, draw: () => Node }>} */
  const markers = new Map();
  for (const { url, title, citedText, end } of asList(citations).filter(isRecord)) {
    const key = asText(url ?? title ?? citedText);
    const href = linkTarget(asText(url));
    const source = sources.get(key) ?? {
      number: sources.size + 1,
      href,
      title: asText(title || url || "Document"),
      quotes: new Set(),
    };
    sources.set(key, source);
    if (citedText) source.quotes.add(asText(citedText));
    if (Number.isInteger(end)) markers.set(`${end}:${key}`, { offset: end, draw: () => marker(source) });
  }
  return { markers: [...markers.values()], items: [...sources.values()].map(listItem) };
}

/** @param {Source} source */
function marker({ number, href, title }) {
  const mark = Object.assign(linkTo(href, String(number)), {
    title,
    ariaLabel: `Source ${number}: ${title}`,
  });
  return el("sup", "cite", mark);
}

/** @param {Source} source */
function listItem({ href, title, quotes }) {
  // A title can say anything, so the host that the link leads to is shown too.
  const host = href && title !== href ? el("span", "muted", ` ${new URL(href).host}`) : "";
  return el(
    "li",
    {},
    linkTo(href, title),
    host,
    ...[...quotes].map((quote) => el("q", { title: quote }, quote)),
  );
}

/** @type {(href: string | undefined, text: string) => HTMLElement} */
const linkTo = (href, text) =>
  href ? el("a", { href, target: "_blank", rel: "noopener noreferrer" }, text) : el("span", {}, text);
