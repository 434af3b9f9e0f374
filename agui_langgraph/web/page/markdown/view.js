/** @import { Block } from "./blocks.js" */
/** @import { Target } from "./links.js" */
/** @import { Marker, Tree } from "./tree.js" */
import { el } from "../dom.js";
import { parseBlocks } from "./blocks.js";
import { buildBlock } from "./build.js";
import { draw, redraw } from "./draw.js";
import { readDefinition } from "./links.js";

/**
 * @typedef {object} MarkdownOptions
 * @property {string[]} imageHosts
 * @property {(source: string) => Element | undefined} [renderBlock] Another renderer. A block for
 *   which it returns nothing goes to the built-in one.
 */

/**
 * @typedef {object} Drawing
 * @property {Block} block
 * @property {string} source
 * @property {boolean} growing
 * @property {ChildNode} node
 * @property {Tree} [tree] None if another renderer drew it.
 */

/** Blocks are kept in groups, so that the browser can skip those out of sight. */
const GROUP_SIZE = 24;

/**
 * Markdown that grows. A finished block is not parsed or drawn again, unless a link's definition
 * or a marker comes later.
 */
export class MarkdownView {
  element = el("div", "markdown");
  #options;
  /** @type {Drawing[]} */
  #drawings = [];
  /** How many blocks can no longer change, and the offset at which they end. */
  #finished = { count: 0, end: 0 };
  /** @type {Map<string, Target>} */
  #definitions = new Map();
  /** @type {Map<number, Tree>} */
  #built = new Map();
  /** @type {{ text: string, growing: boolean, markers: readonly Marker[] }} */
  #shown = { text: "", growing: false, markers: [] };

  /** @param {MarkdownOptions} options */
  constructor(options) {
    this.#options = options;
  }

  /** @type {(text: string, growing?: boolean, markers?: readonly Marker[]) => void} */
  update(text, growing = false, markers = []) {
    const before = this.#shown;
    const hasNewMarkers = markers !== before.markers && markers.length + before.markers.length > 0;
    if (text === before.text && growing === before.growing && !hasNewMarkers) return;
    this.#shown = { text, growing, markers };
    const isRewritten = text.slice(0, before.text.length) !== before.text || (growing && !before.growing);
    if (isRewritten) {
      this.#finished = { count: 0, end: 0 };
      this.#definitions.clear();
    }

    const parsed = parseBlocks(text, { from: this.#finished.end, growing });
    const blocks = parsed.filter(({ kind }) => kind !== "definition");
    const redrawsAll = this.#define(parsed) || hasNewMarkers || isRewritten;
    if (redrawsAll) this.#built.clear();
    const { count } = this.#finished;
    const first = redrawsAll ? 0 : count;
    const changing = [...this.#drawings.slice(first, count).map(({ block }) => block), ...blocks];
    const placed = markers.map((marker) => atEndOfText(marker, text)).sort((a, b) => a.offset - b.offset);
    changing.forEach((block, index) => {
      // A marker in a definition, or past the last block, goes with the block before it.
      const next = changing[index + 1];
      const own = placed.filter(
        ({ offset }) => (offset > block.start || index + first === 0) && offset <= (next?.start ?? Infinity),
      );
      const clamped = own.map((marker) => ({ ...marker, offset: Math.min(marker.offset, block.end) }));
      this.#draw(first + index, block, growing && !next, clamped, redrawsAll);
    });
    for (const { node } of this.#drawings.splice(count + blocks.length)) node.remove();
    while (this.element.lastChild && !this.element.lastChild.firstChild) this.element.lastChild.remove();
    this.#finish(blocks, text, growing);
  }

  /** @param {Block[]} blocks Returns whether they define a new link. */
  #define(blocks) {
    const { size } = this.#definitions;
    for (const { kind, lines } of blocks) {
      const definition = kind === "definition" && readDefinition(lines[0].text);
      if (definition && !this.#definitions.has(definition[0])) this.#definitions.set(...definition);
    }
    return this.#definitions.size > size;
  }

  /** @type {(blocks: Block[], text: string, growing: boolean) => void} */
  #finish(blocks, text, growing) {
    // A block is finished once another has begun on a whole line: "2" may yet become the item "2. x".
    // A table may have begun as the end of a paragraph, and would not parse the same without it.
    const lastLineEnd = text.lastIndexOf("\n");
    const done = blocks.findLastIndex(({ kind, start }) => start < lastLineEnd && kind !== "table");
    if (done > 0 || !growing) this.#built.clear();
    if (done > 0) this.#finished = { count: this.#finished.count + done, end: blocks[done].start };
  }

  /** @type {(index: number, block: Block, growing: boolean, markers: Marker[], force: boolean) => void} */
  #draw(index, block, growing, markers, force) {
    const before = this.#drawings[index];
    const source = this.#shown.text.slice(block.start, block.end).trimEnd();
    if (!force && before?.source === source && (before.growing === growing || !before.tree)) {
      before.block = block;
      return;
    }
    const { imageHosts } = this.#options;
    const context = { imageHosts, growing, markers, definitions: this.#definitions, built: this.#built };
    let node = /** @type {ChildNode | undefined} */ (this.#renderCustom(source.replaceAll("\r", "")));
    let tree;
    if (!node) {
      tree = buildBlock(block, context);
      node = before?.tree ? redraw(before.node, before.tree, tree) : draw(tree);
    }
    if (!before) this.#groupWithRoom().append(node);
    else if (!node.parentNode) before.node.replaceWith(node);
    this.#drawings[index] = { block, source, growing, node, tree };
  }

  #groupWithRoom() {
    const last = this.element.lastElementChild;
    return last && last.childElementCount < GROUP_SIZE ? last : this.element.appendChild(el("div", "group"));
  }

  /** @param {string} source */
  #renderCustom(source) {
    try {
      return this.#options.renderBlock?.(source);
    } catch (error) {
      console.error(error);
      return undefined;
    }
  }
}

/** @type {(marker: Marker, text: string) => Marker} Moves it back over white space, to the text that it is about. */
function atEndOfText(marker, text) {
  return { ...marker, offset: text.slice(0, marker.offset).trimEnd().length };
}
