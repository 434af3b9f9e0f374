import { imageAllowed, linkTarget } from "../urls.js";

/** @typedef {string | { tag: string, attributes?: Record<string, string>, children: Tree[] }} Tree */

/**
 * @typedef {object} Context
 * @property {string[]} imageHosts
 * @property {boolean} [growing]
 * @property {boolean} [inLink]
 * @property {Map<string, Tree>} [built] The finished items and rows of a growing block, by source.
 */

const TOKEN = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`+)/,
    /(?<bang>!?)\[(?<label>(?:[^[\]]|\[[^[\]]*\])*)\]\((?<target>(?:[^\s()]|\([^\s()]*\))*)(?: "[^"]*")?(?<closed>\)|$)/,
    /<(?<bracketed>(?:https?|mailto):[^\s<>]+)>/,
    /(?<bare>https?:\/\/(?:[^\s<>()]|\([^\s<>()]*\))+)/,
    /(?<mark>\*+|_+|~~)/,
    /(?<newline>\n|<br ?\/?>)/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);
/** @type {Record<string, string[]>} */
const TAGS = { "*": ["em"], "**": ["strong"], "***": ["em", "strong"], "~~": ["del"] };
const MAX_NESTING = 8;

/** @type {(tag: string, children?: Tree[], attributes?: Record<string, string>) => Tree} */
export const node = (tag, children = [], attributes) => ({ tag, children, attributes });

/**
 * While the text is `growing`, what is open at its end counts as closed, so no marks flash by.
 * @param {string} text
 * @param {Context} context
 * @returns {Tree[]}
 */
export function parseInline(text, context) {
  const spans = new Spans();
  const tokens = new RegExp(TOKEN);
  let position = 0;
  for (let match; (match = tokens.exec(text)); position = tokens.lastIndex) {
    spans.add(text.slice(position, match.index));
    const { escaped, ticks, bang, label, target, closed, bracketed, bare, mark } = match.groups ?? {};
    if (escaped) spans.add(escaped);
    else if (ticks) {
      const closing = text.indexOf(ticks, tokens.lastIndex);
      const end = closing < 0 && context.growing ? text.length : closing;
      spans.add(end < 0 ? ticks : node("code", [text.slice(tokens.lastIndex, end)]));
      if (end >= 0) tokens.lastIndex = end + ticks.length;
    } else if (label !== undefined) {
      if (!closed) spans.add(context.growing ? label : match[0]);
      else spans.add(bang ? image(target, label, context) : labelledLink(target, label, context));
    } else if (bracketed || bare) {
      const address = bracketed ?? withoutPunctuation(bare);
      if (bare) tokens.lastIndex = match.index + address.length;
      spans.add(context.inLink ? address : link(address, [address]));
    } else if (mark) {
      spans.mark(mark, text[match.index - 1] ?? " ", text[tokens.lastIndex] ?? (context.growing ? "" : " "));
    } else spans.add(node("br"));
  }
  spans.add(text.slice(position));
  return spans.finish(context.growing ?? false);
}

/** The emphasis that is open, innermost last. */
class Spans {
  /** @type {{ mark: string, children: Tree[] }[]} */
  #stack = [{ mark: "", children: [] }];

  /** @param {Tree} child */
  add(child) {
    const { children } = this.#stack[this.#stack.length - 1];
    const last = children.length - 1;
    if (typeof child === "string" && typeof children[last] === "string") children[last] += child;
    else if (child) children.push(child);
  }

  /** @type {(mark: string, before: string, after: string) => void} */
  mark(mark, before, after) {
    /** @param {string} neighbour An underscore inside a word, as in snake_case, is no mark. */
    const atWordEdge = (neighbour) => mark[0] !== "_" || !/[\p{L}\p{N}]/u.test(neighbour);
    let rest = mark;
    if (before.trim() && atWordEdge(after)) {
      for (
        let open;
        (open = this.#stack.at(-1)?.mark) && closes(rest, open);
        rest = rest.slice(open.length)
      ) {
        this.#close(true);
      }
    }
    const opens = tagsOf(rest) && !/\s/.test(after) && atWordEdge(before);
    if (opens && this.#stack.length < MAX_NESTING) this.#stack.push({ mark: rest, children: [] });
    else this.add(rest);
  }

  /** @param {boolean} growing */
  finish(growing) {
    while (this.#stack.length > 1) this.#close(growing);
    return this.#stack[0].children;
  }

  /** @param {boolean} matched */
  #close(matched) {
    const [{ mark, children }] = this.#stack.splice(-1);
    const result = matched
      ? tagsOf(mark).reduce((inner, tag) => [node(tag, inner)], children)
      : [mark, ...children];
    for (const child of result) this.add(child);
  }
}

/** @param {string} mark */
const tagsOf = (mark) => TAGS[mark.replaceAll("_", "*")];

/** @type {(run: string, open: string) => boolean} `**` inside `*` opens; `***` closes both. */
const closes = (run, open) => run.startsWith(open) && !(run.length === 2 && open.length === 1);

/** @param {string} address */
function withoutPunctuation(address) {
  let end = address.length;
  while (`.,;:!?*_~'"`.includes(address[end - 1])) end -= 1;
  return address.slice(0, end);
}

/** @type {(address: string, children: Tree[]) => Tree} */
export function link(address, children) {
  const href = linkTarget(address);
  return href
    ? node("a", children, { href, target: "_blank", rel: "noopener noreferrer" })
    : node("span", children);
}

/** @type {(address: string, label: string, context: Context) => Tree} */
function labelledLink(address, label, { imageHosts, inLink }) {
  return inLink ? label : link(address, parseInline(label, { imageHosts, inLink: true }));
}

/** @type {(address: string, alt: string, context: Context) => Tree} */
export function image(address, alt, { imageHosts, inLink }) {
  if (imageAllowed(address, imageHosts)) return node("img", [], { src: address, alt });
  const note = `Image not loaded${alt && `: ${alt}`}`;
  return node("span", [inLink ? note : link(address, [note])], { class: "blocked-image" });
}
