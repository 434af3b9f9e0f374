/** @import { Block } from "./blocks.js" */
/** @import { Tree } from "./inline.js" */
import { el } from "../dom.js";
import { buildBlock, splitBlocks } from "./blocks.js";
import { draw, redraw } from "./draw.js";

/**
 * @typedef {object} MarkdownOptions
 * @property {string[]} imageHosts
 * @property {(source: string) => Element | undefined} [renderBlock] Another renderer. A block for
 *   which it returns nothing goes to the built-in one.
 */

/** Blocks are kept in groups, so that the browser can skip those out of sight. */
const GROUP_SIZE = 24;

/** Markdown that grows. A finished block is never parsed or drawn again. */
export class MarkdownView {
  element = el("div", "markdown");
  #options;
  /** The source of the finished blocks. */
  #finished = "";
  /** @type {{ node: ChildNode, tree: Tree, source: string, growing: boolean }[]} The drawings of the blocks after them. */
  #unfinished = [];
  /** @type {Map<string, Tree>} */
  #built = new Map();
  #shown = { text: "", growing: false };

  /** @param {MarkdownOptions} options */
  constructor(options) {
    this.#options = options;
  }

  /** @type {(text: string, growing?: boolean) => void} */
  update(text, growing = false) {
    if (text === this.#shown.text && growing === this.#shown.growing) return;
    this.#shown = { text, growing };
    if (text.slice(0, this.#finished.length) !== this.#finished) {
      this.element.replaceChildren();
      this.#finished = "";
      this.#unfinished = [];
    }
    const rawLines = text.slice(this.#finished.length).split("\n");
    const blocks = splitBlocks(rawLines.map((line) => line.replace("\r", "")));
    blocks.forEach((block, index) => this.#draw(block, index, growing && index === blocks.length - 1));
    for (const { node } of this.#unfinished.splice(blocks.length)) node.remove();
    if (!this.element.lastChild?.firstChild) this.element.lastChild?.remove();

    // A block is finished once another has begun for certain: "2" may yet become an item "2. x",
    // and a line with "|" the head of a table.
    const done = blocks.findLastIndex(({ start }) => start < rawLines.length - 2);
    if (done > 0 || !growing) this.#built.clear();
    if (done < 1) return;
    this.#unfinished.splice(0, done);
    this.#finished += `${rawLines.slice(0, blocks[done].start).join("\n")}\n`;
  }

  /** @type {(block: Block, index: number, growing: boolean) => void} */
  #draw(block, index, growing) {
    const before = this.#unfinished[index];
    const source = block.lines.join("\n").trimEnd();
    if (before?.source === source && (before.growing === growing || !before.tree)) return;
    const custom = this.#renderCustom(source);
    const tree = custom
      ? ""
      : buildBlock(block, { imageHosts: this.#options.imageHosts, growing, built: this.#built });
    const node = custom ?? (before?.tree ? redraw(before.node, before.tree, tree) : draw(tree));
    if (!before) this.#groupWithRoom().append(node);
    else if (!node.parentNode) before.node.replaceWith(node);
    this.#unfinished[index] = { node, tree, source, growing };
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
