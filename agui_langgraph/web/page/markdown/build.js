/** Turns a block into a tree. */
/** @import { Block, Piece } from "./blocks.js" */
/** @import { InlineContext } from "./inline.js" */
/** @import { Marker, Tree } from "./tree.js" */
import { cellsOf } from "./blocks.js";
import { unescaped } from "./entities.js";
import { parseInline } from "./inline.js";
import { math } from "./math.js";
import { markerNode, node } from "./tree.js";

/**
 * @typedef {object} BlockFields
 * @property {Marker[]} [markers] Those not yet placed, in order. Building takes them from this list.
 * @property {Map<number, Tree>} [built] The finished items and rows of a growing block, by offset.
 */
/** @typedef {InlineContext & BlockFields} Context */

const CODE_GROUP_LINES = 64;
const TASK = /^\[([ xX])\][ \t]+/;

/** @type {(block: Block, context: Context) => Tree} */
export function buildBlock(block, context) {
  const tree = build(block, context);
  // Code, math and rules have no place for a marker, so theirs follow them.
  const unplaced = takeMarkers(context, block.end).map(markerNode);
  return unplaced.length ? node("div", [tree, node("p", unplaced)]) : tree;
}

/** @type {(block: Block, context: Context) => Tree} */
function build(block, context) {
  const { kind, lines, children, mark = "", level = 1 } = block;
  switch (kind) {
    case "heading":
      // The page has the first two levels.
      return node(`h${Math.min(level + 2, 6)}`, inline(lines, block.end, context));
    case "rule":
      return node("hr");
    case "code":
      return code(block);
    case "math":
      return node("p", [math(lines.map(({ text }) => text).join("\n"))]);
    case "table":
      return table(block, context);
    case "quote":
      return node("blockquote", each(children, context, buildBlock));
    case "list": {
      const items = each(children, context, item);
      if (mark.length === 1) return node("ul", items);
      const start = parseInt(mark);
      const style = `--digits: ${String(start + items.length - 1).length}`;
      return { ...node("ol", items, { start: String(start) }), style };
    }
    default:
      return node("p", inline(lines, block.end, context));
  }
}

/**
 * Builds the parts of a block. Only the last can be growing, and those well before it are built once.
 * @template {{ start: number }} Part
 * @param {Part[]} parts
 * @param {Context} context
 * @param {(part: Part, context: Context) => Tree} buildPart
 */
function each(parts, context, buildPart) {
  const finished = { ...context, growing: false, built: undefined };
  // A part and its first child start at the same offset, so only the outermost are remembered.
  const built = context.markers?.length ? undefined : context.built;
  return parts.map((part, index) => {
    if (index === parts.length - 1) return buildPart(part, { ...context, built: undefined });
    const tree = built?.get(part.start) ?? buildPart(part, finished);
    // The last part may yet turn out to belong to the one before it.
    if (index < parts.length - 2) built?.set(part.start, tree);
    return tree;
  });
}

/** @type {(block: Block, context: Context) => Tree} */
function item({ children }, context) {
  const [first, ...rest] = children;
  const task = first?.kind === "paragraph" ? TASK.exec(first.lines[0].text) : null;
  if (!task) return node("li", each(children, context, buildBlock));

  const [{ text, start }, ...lines] = first.lines;
  lines.unshift({ text: text.slice(task[0].length), start: start + task[0].length });
  const isDone = task[1] !== " ";
  const state = isDone ? { checked: "", "aria-label": "Done" } : { "aria-label": "To do" };
  const box = node("input", [], /** @type {{}} */ ({ type: "checkbox", disabled: "", ...state }));
  const label = inline(lines, first.end, { ...context, growing: context.growing && !rest.length });
  return node("li", [node("p", [box, " ", ...label]), ...each(rest, context, buildBlock)], { class: "task" });
}

/** @param {Block} block */
function code({ lines, mark, info = "" }) {
  // Blank lines after indented code are not part of it.
  const length = mark ? lines.length : lines.findLastIndex(({ text }) => text.trim()) + 1;
  // In groups, so that a new line does not make the browser lay out all the others again.
  const groups = [];
  for (let start = 0; start < length; start += CODE_GROUP_LINES) {
    const group = lines.slice(start, Math.min(start + CODE_GROUP_LINES, length));
    groups.push(node("code", [group.map(({ text }) => text).join("\n"), "\n"]));
  }
  return node("pre", groups, { "data-language": unescaped(info.split(/\s/)[0]), tabindex: "0" });
}

/** @type {(block: Block, context: Context) => Tree} */
function table({ lines: [head, rule, ...body] }, context) {
  const aligns = cellsOf(rule).map(({ text }) =>
    !text.endsWith(":") ? "left" : text[0] === ":" ? "center" : "right",
  );
  /** @type {(tag: string, line: Piece, context: Context) => Tree} */
  const row = (tag, line, context) => {
    const end = line.start + line.text.length;
    const cells = cellsOf(line);
    const trees = each(cells, context, (cell, context) => {
      const index = cells.indexOf(cell);
      return node(tag, inline([cell], cells[index + 1]?.start ?? end, context), {
        class: aligns[index] ?? "left",
      });
    });
    return node("tr", [
      ...trees,
      ...aligns.slice(cells.length).map((align) => node(tag, [], { class: align })),
    ]);
  };
  const header = node("thead", [row("th", head, { ...context, growing: false, built: undefined })]);
  const rows = each(body, context, (line, context) => row("td", line, context));
  return node("div", [node("table", [header, node("tbody", rows)])], { class: "table-frame", tabindex: "0" });
}

/**
 * Parses lines as one text, with the markers up to `end` at their places in it.
 * @type {(lines: Piece[], end: number, context: Context) => Tree[]}
 */
function inline(lines, end, context) {
  const text = lines
    .map((line) => line.text)
    .join("\n")
    .trimEnd();
  const places = takeMarkers(context, end).map((marker) => {
    let index = 0;
    for (const line of lines) {
      if (marker.offset <= line.start + line.text.length)
        return { marker, index: index + Math.max(marker.offset - line.start, 0) };
      index += line.text.length + 1;
    }
    return { marker, index };
  });
  return parseInline(text, context, places);
}

/** @type {(context: Context, end: number) => Marker[]} */
function takeMarkers({ markers = [] }, end) {
  const count = markers.findIndex(({ offset }) => offset > end);
  return markers.splice(0, count < 0 ? markers.length : count);
}
