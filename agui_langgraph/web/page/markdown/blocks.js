/**
 * Finds the blocks of a Markdown text, one line at a time as CommonMark lays down. A line first
 * continues as many of the open quotes and list items as it can, then opens new blocks, and what
 * is left of it is text.
 *
 * It departs from CommonMark where models do: tables, display math, and bullets that are indented
 * by two spaces under a numbered item. HTML is plain text.
 */
import { readDefinition } from "./links.js";

/**
 * @typedef {{ text: string, start: number }} Piece Some text, and its offset in the source.
 *
 * @typedef {object} Block
 * @property {"root" | "quote" | "list" | "item" | "paragraph" | "heading" | "rule" | "code" | "math" | "table" | "definition"} kind
 * @property {number} start The offset of its first line.
 * @property {number} end The offset at which its last line ends.
 * @property {Block[]} children
 * @property {Piece[]} lines
 * @property {string} [mark] A fence, or a list's bullet or number.
 * @property {string} [info] What follows a fence.
 * @property {number} [indent] Of a fence or an item's mark.
 * @property {number} [width] How far an item's content is indented.
 * @property {number} [level] Of a heading.
 */

const FENCE = /^(`{3,}(?=[^`]*$)|~{3,})(.*)/s;
const MATH_FENCE = /^(\$\$|\\\[)\s*$/;
const HEADING = /^#{1,6}(?=[ \t]|$)/;
const UNDERLINE = /^(=+|-+)[ \t]*$/;
const RULE = /^([-*_])[ \t]*(?:\1[ \t]*){2,}$/;
const ITEM = /^(?:[-*+]|\d{1,9}[.)])(?=[ \t]|$)/;
const CODE_INDENT = 4;
const MAX_NESTING = 24;
const MAX_COLUMNS = 64;

/**
 * @param {string} text
 * @param {{ from?: number, growing?: boolean }} [options] `from` is the start of a block.
 */
export function parseBlocks(text, { from = 0, growing = false } = {}) {
  const parser = new BlockParser();
  const lineEnds = /\r\n?|\n|$/g;
  for (let start = (lineEnds.lastIndex = from); start < text.length; start = lineEnds.lastIndex) {
    const end = lineEnds.exec(text)?.index ?? text.length;
    const line = text.slice(start, end);
    // "-" may yet become "- item", and must not flash the line above it as a heading.
    const isUndecided = growing && end === text.length && /^[ >]*([-=]+ *|`+|~+|\[[^\]]+\]:.*)$/.test(line);
    if (!isUndecided) parser.read(new Line(line, start));
  }
  return parser.root.children;
}

/** @type {(row: Piece) => Piece[]} */
export function cellsOf({ text, start }) {
  const cells = [];
  for (const cell of text.trimEnd().split(/(?<!\\)\|/)) {
    const padding = cell.length - cell.trimStart().length;
    cells.push({ text: cell.trim().replaceAll("\\|", "|"), start: start + padding });
    start += cell.length + 1;
  }
  if (!cells[0].text) cells.shift();
  if (cells.at(-1)?.text === "") cells.pop();
  return cells.slice(0, MAX_COLUMNS);
}

/** A line, from which the marks of its containers are taken one by one. */
class Line {
  #column = 0;

  /**
   * @param {string} text
   * @param {number} start
   */
  constructor(text, start) {
    this.text = text;
    this.start = start;
    this.end = start + text.length;
  }

  /** In columns, with a tab stop every four. */
  get indent() {
    let column = this.#column;
    for (const character of this.text) {
      if (character === " ") column += 1;
      else if (character === "\t") column += 4 - (column % 4);
      else break;
    }
    return column - this.#column;
  }

  get content() {
    return this.text.replace(/^[ \t]+/, "");
  }

  /** @param {number} columns Takes up to this much of the indent. */
  outdent(columns) {
    for (; columns > 0 && (this.text[0] === " " || this.text[0] === "\t"); columns -= 1) {
      const rest = this.text[0] === "\t" ? " ".repeat(3 - (this.#column % 4)) : "";
      this.text = rest + this.text.slice(1);
      this.#column += 1;
    }
  }

  /** @param {number} length Takes the indent, and a mark of this length. */
  take(length) {
    this.#column += this.indent + length;
    this.text = this.content.slice(length);
  }

  /** @returns {Piece} */
  piece(text = this.content) {
    return { text, start: this.end - text.length };
  }
}

class BlockParser {
  /** @type {Block} */
  root = { kind: "root", start: 0, end: 0, children: [], lines: [] };
  /** The root and the containers that are open in it, outermost first. */
  #containers = [this.root];
  /** How many of those the current line is in. */
  #depth = 1;
  /** @type {Block | undefined} The paragraph, code or table that may get more lines. */
  #leaf;

  /** @param {Line} line */
  read(line) {
    const containers = this.#containers;
    this.#depth = 1;
    while (this.#depth < containers.length && continues(containers[this.#depth], line)) this.#depth += 1;
    const isInAll = this.#depth === containers.length;

    if (!(isInAll && this.#continueVerbatim(line))) {
      while (this.#openContainer(line));
      if (!line.content) this.#closeUnmatched();
      else if (!this.#openLeaf(line)) this.#addText(line);
    }
    for (const block of containers) block.end = line.end;
  }

  /** The open paragraph, if the line is in all of its containers. */
  get #paragraph() {
    const isHere = this.#leaf?.kind === "paragraph" && this.#depth === this.#containers.length;
    return isHere ? this.#leaf : undefined;
  }

  /** @param {Line} line */
  #continueVerbatim(line) {
    const block = this.#leaf;
    if (block?.kind !== "code" && block?.kind !== "math") return false;
    const { mark, indent = 0 } = block;
    if (block.kind === "math") {
      // A blank line ends math that was never closed, so that it cannot swallow the answer.
      if (!line.content) return false;
      if (line.text.trimEnd().endsWith(mark === "$$" ? "$$" : "\\]")) this.#leaf = undefined;
    } else if (!mark) {
      if (line.content && line.indent < CODE_INDENT) return false;
    } else if (line.text.includes(mark) && line.indent < CODE_INDENT && closesFence(line.content, mark)) {
      this.#leaf = undefined;
      block.end = line.end;
      return true;
    }
    line.outdent(indent);
    block.lines.push(line.piece(line.text));
    block.end = line.end;
    return true;
  }

  /** @param {Line} line */
  #openContainer(line) {
    const { indent, content } = line;
    if (indent >= CODE_INDENT || this.#depth > MAX_NESTING) return false;
    if (content[0] === ">") {
      takeQuoteMark(line);
      return this.#enter("quote", line);
    }
    const mark = ITEM.exec(content)?.[0];
    if (!mark || RULE.test(content)) return false;
    const isEmpty = !content.slice(mark.length).trim();
    // Or a sentence that wraps before "1984." would start a list.
    if (this.#paragraph && (isEmpty || (mark.length > 1 && parseInt(mark) !== 1))) return false;

    line.take(mark.length);
    const gap = isEmpty || line.indent > CODE_INDENT ? 1 : line.indent;
    line.outdent(gap);
    const list = this.#containers[this.#depth - 1];
    if (list.kind !== "list" || list.mark?.at(-1) !== mark.at(-1)) this.#enter("list", line, { mark });
    return this.#enter("item", line, { mark, indent, width: indent + mark.length + gap });
  }

  /** @param {Line} line */
  #openLeaf(line) {
    const { indent, content } = line;
    const paragraph = this.#paragraph;
    const isInProse = this.#leaf?.kind === "paragraph";
    let match;
    if (indent >= CODE_INDENT) {
      if (isInProse) return false;
      this.#leaf = this.#add("code", line, { indent: CODE_INDENT });
      this.#continueVerbatim(line);
    } else if ((match = FENCE.exec(content))) {
      this.#leaf = this.#add("code", line, { mark: match[1], info: match[2].trim(), indent });
    } else if ((match = MATH_FENCE.exec(content))) {
      this.#leaf = this.#add("math", line, { mark: match[1], lines: [line.piece()] });
    } else if ((match = HEADING.exec(content))) {
      line.take(match[0].length);
      const { text, start } = line.piece();
      const lines = [{ text: text.trimEnd().replace(/(^|[ \t])#+$/, ""), start }];
      this.#add("heading", line, { level: match[0].length, lines });
    } else if (paragraph && UNDERLINE.test(content)) {
      Object.assign(paragraph, { kind: "heading", level: content[0] === "=" ? 1 : 2, end: line.end });
      this.#leaf = undefined;
    } else if (RULE.test(content)) {
      this.#add("rule", line);
    } else if (paragraph?.lines.at(-1)?.text.includes("|") && isTableRule(line.piece())) {
      this.#openTable(paragraph, line);
    } else if (!isInProse && this.#isAtTop && readDefinition(content)) {
      this.#add("definition", line, { lines: [line.piece()] });
    } else return false;
    return true;
  }

  /** @type {(paragraph: Block, rule: Line) => void} The paragraph's last line is the table's head. */
  #openTable(paragraph, rule) {
    const [head] = paragraph.lines.splice(-1);
    const start = paragraph.lines.length ? head.start : paragraph.start;
    if (paragraph.lines.length) paragraph.end = head.start - 1;
    else this.#containers[this.#depth - 1].children.pop();
    this.#leaf = this.#add("table", rule, { start, lines: [head, rule.piece()] });
  }

  /** @param {Line} line A paragraph takes it even if it lacks the marks of the paragraph's containers. */
  #addText(line) {
    const leaf = this.#leaf;
    const isRow =
      leaf?.kind === "table" && this.#depth === this.#containers.length && line.text.includes("|");
    const block = leaf && (isRow || leaf.kind === "paragraph") ? leaf : this.#add("paragraph", line);
    block.lines.push(line.piece());
    block.end = line.end;
    this.#leaf = block;
  }

  get #isAtTop() {
    return this.#containers.slice(1, this.#depth).every(({ kind }) => kind === "list");
  }

  #closeUnmatched() {
    this.#containers.length = this.#depth;
    this.#leaf = undefined;
  }

  /** @type {(kind: Block["kind"], line: Line, fields?: Partial<Block>) => Block} */
  #add(kind, { start, end }, fields) {
    if (kind !== "item" && this.#containers[this.#depth - 1].kind === "list") this.#depth -= 1;
    this.#closeUnmatched();
    const block = { kind, start, end, children: [], lines: [], ...fields };
    this.#containers[this.#depth - 1].children.push(block);
    return block;
  }

  /** @type {(kind: Block["kind"], line: Line, fields?: Partial<Block>) => true} */
  #enter(kind, line, fields) {
    const block = this.#add(kind, line, fields);
    this.#depth = this.#containers.push(block);
    return true;
  }
}

/** @type {(container: Block, line: Line) => boolean} If so, the container's mark or indent is taken from the line. */
function continues({ kind, children, mark = "", indent = 0, width = 0 }, line) {
  if (kind === "list") return true;
  if (kind === "quote") {
    if (line.indent >= CODE_INDENT || line.content[0] !== ">") return false;
    takeQuoteMark(line);
    return true;
  }
  const isShallowBullet = mark.length > 1 && line.indent >= indent + 2 && /^[-*+] /.test(line.content);
  if (line.content ? line.indent < width && !isShallowBullet : !children.length) return false;
  line.outdent(width);
  return true;
}

/** @param {Line} line */
function takeQuoteMark(line) {
  line.take(1);
  line.outdent(1);
}

/** @type {(content: string, opening: string) => boolean} */
const closesFence = (content, opening) => content.startsWith(opening) && /^(`+|~+)[ \t]*$/.test(content);

/** @param {Piece} line */
function isTableRule(line) {
  const cells = line.text.includes("|") ? cellsOf(line) : [];
  return cells.length > 0 && cells.every(({ text }) => /^:?-+:?$/.test(text));
}
