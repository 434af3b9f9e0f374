/** Parses the text of a block: code, links, math, emphasis. Every line end is a line break, as in a chat. */
/** @import { Delimiter } from "./emphasis.js" */
/** @import { Target } from "./links.js" */
/** @import { Marker, Tree } from "./tree.js" */
import { addressAt } from "../urls.js";
import { delimiter, withEmphasis } from "./emphasis.js";
import { ESCAPE, unescaped } from "./entities.js";
import { image, link, readTarget } from "./links.js";
import { INLINE_MATH, math } from "./math.js";
import { markerNode, node, plainText } from "./tree.js";

/**
 * @typedef {object} InlineContext
 * @property {string[]} imageHosts
 * @property {boolean} [growing] What is open at the end of the text then counts as closed.
 * @property {Map<string, Target>} [definitions] Of reference links.
 */

/** @typedef {{ marker: Marker, index: number }} Place A marker, and where it goes in the text being parsed. */

const TOKENS = {
  math: INLINE_MATH,
  newline: /(?:\\|(?<![ \t])[ \t]+)?\n|<br ?\/?>/,
  escape: ESCAPE,
  ticks: /`+/,
  opening: /!?\[/,
  closing: /\]/,
  autolink: /<(?:[a-zA-Z][\w+.-]{1,31}:[^\s<>]*|[\w.+-]+@[a-zA-Z\d-]+(?:\.[a-zA-Z\d-]+)+)>/,
  address: /[hH][tT][tT][pP][sS]?:\/\//,
  run: /\*+|_+|(?<!~)~~(?!~)/,
};
const KINDS = /** @type {(keyof typeof TOKENS)[]} */ (Object.keys(TOKENS));
const TOKEN = new RegExp(KINDS.map((kind) => `(${TOKENS[kind].source})`).join("|"), "g");
const MAX_LABEL_LENGTH = 999;

/** @type {(text: string, context: InlineContext, places?: Place[]) => Tree[]} */
export const parseInline = (text, context, places = []) => new InlineParser(text, context, places).parse();

class InlineParser {
  #text;
  #context;
  #places;
  #position = 0;
  /** @type {(Tree | Delimiter)[]} */
  #items = [];
  /** @type {{ item: number, from: number, isImage: boolean }[]} The brackets that may yet begin a link. */
  #brackets = [];
  /** A link cannot hold another, so the brackets before this offset can only begin images. */
  #lastLinkFrom = -1;

  /**
   * @param {string} text
   * @param {InlineContext} context
   * @param {Place[]} places
   */
  constructor(text, context, places) {
    this.#text = text;
    this.#context = context;
    this.#places = places;
  }

  parse() {
    for (;;) {
      TOKEN.lastIndex = this.#position;
      const match = TOKEN.exec(this.#text);
      this.#addTextUpTo(match?.index ?? this.#text.length);
      if (!match) break;
      this.#position += match[0].length;
      this.#read(KINDS[match.indexOf(match[0], 1) - 1], match[0], match.index);
    }
    for (const { marker } of this.#places) this.#items.push(markerNode(marker));
    return withEmphasis(this.#items, this.#context.growing);
  }

  /** @type {(kind: keyof typeof TOKENS, token: string, start: number) => void} */
  #read(kind, token, start) {
    const items = this.#items;
    if (kind === "math") items.push(math(token));
    else if (kind === "newline") items.push(node("br"));
    else if (kind === "escape") items.push(unescaped(token));
    else if (kind === "ticks") items.push(this.#code(token));
    else if (kind === "closing") this.#closeBracket();
    else if (kind === "opening") {
      this.#brackets.push({ item: items.push(token) - 1, from: this.#position, isImage: token !== "[" });
    } else if (kind === "autolink") {
      const address = token.slice(1, -1);
      items.push(link(address.includes(":") ? address : `mailto:${address}`, [address]));
    } else if (kind === "address") {
      const address = addressAt(this.#text, start);
      this.#position = Math.max(this.#position, start + address.length);
      items.push(address.length > token.length ? link(address, [address]) : token);
    } else if (!this.#context.growing || this.#position < this.#text.length) {
      const before = [...this.#text.slice(Math.max(start - 2, 0), start)].at(-1) ?? " ";
      const [after = " "] = this.#text.slice(this.#position, this.#position + 2);
      items.push(delimiter(token, before, after));
    }
  }

  /** @param {number} end A marker that fell inside the last token comes first. */
  #addTextUpTo(end) {
    while (this.#places[0]?.index <= end) {
      const [{ marker, index }] = this.#places.splice(0, 1);
      const splitsPair = /[\uDC00-\uDFFF]/.test(this.#text[index] ?? "");
      const cut = Math.max(index + Number(splitsPair), this.#position);
      this.#items.push(this.#text.slice(this.#position, cut), markerNode(marker));
      this.#position = cut;
    }
    this.#items.push(this.#text.slice(this.#position, end));
    this.#position = end;
  }

  /** @param {string} ticks */
  #code(ticks) {
    const runs = /`+/g;
    runs.lastIndex = this.#position;
    let closing;
    while ((closing = runs.exec(this.#text)) && closing[0] !== ticks);
    if (!closing && !this.#context.growing) return ticks;
    const code = this.#text.slice(this.#position, closing?.index).replaceAll("\n", " ");
    this.#position = closing ? runs.lastIndex : this.#text.length;
    const isPadded = code.startsWith(" ") && code.endsWith(" ") && /[^ ]/.test(code);
    return node("code", [isPadded ? code.slice(1, -1) : code]);
  }

  #closeBracket() {
    const [text, items, { definitions, growing }] = [this.#text, this.#items, this.#context];
    const bracket = this.#brackets.pop();
    if (!bracket || (!bracket.isImage && bracket.from < this.#lastLinkFrom)) return void items.push("]");
    const isShort = this.#position - bracket.from <= MAX_LABEL_LENGTH;
    const label = isShort ? text.slice(bracket.from, this.#position - 1) : "";
    const target = readTarget(text, this.#position, label, definitions);
    if (!target) {
      // An address that is still being written is not shown.
      if (!growing || !/^\([^\s)]*( +"[^"]*"?)?$/.test(text.slice(this.#position)))
        return void items.push("]");
      items[bracket.item] = "";
      this.#position = text.length;
      return;
    }
    this.#position = target.end;
    const inside = items.splice(bracket.item).slice(1);
    /** @param {Tree | Delimiter} item */
    const isMarker = (item) => typeof item === "object" && "marker" in item;
    const children = withEmphasis(inside.filter((item) => !isMarker(item)));
    if (bracket.isImage)
      items.push(image(target.address, children.map(plainText).join(""), this.#context, target.title));
    else items.push(link(target.address, children.map(withoutLinks), target.title));
    if (!bracket.isImage) this.#lastLinkFrom = bracket.from;
    items.push(...inside.filter(isMarker));
  }
}

/** @type {(tree: Tree) => Tree} For a link's text, which may hold an address or a blocked image. */
function withoutLinks(tree) {
  if (typeof tree === "string") return tree;
  const children = tree.children.map(withoutLinks);
  return tree.tag === "a" ? node("span", children) : { ...tree, children };
}
