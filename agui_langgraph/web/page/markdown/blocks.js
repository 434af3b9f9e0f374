/** @import { Context, Tree } from "./inline.js" */
import { node, parseInline } from "./inline.js";

/** @typedef {{ kind: keyof typeof BUILDERS, start: number, lines: string[] }} Block */

const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})(.*)/;
const HEADING = /^ {0,3}(#{1,6})(?: |$)/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( {0,3})(?:[-*+]|(\d{1,9})[.)])(?: |$)/;
const MAX_NESTING = 12;
const MAX_COLUMNS = 64;
const CODE_GROUP_LINES = 64;

/**
 * @param {string[]} lines
 * @returns {Block[]}
 */
export function splitBlocks(lines) {
  const blocks = [];
  for (let start = 0; start < lines.length;) {
    if (!lines[start].trim()) {
      start += 1;
      continue;
    }
    const kind = kindAt(lines, start);
    const end = endOf(kind, lines, start);
    blocks.push({ kind, start, lines: lines.slice(start, end) });
    start = end;
  }
  return blocks;
}

/** @type {(block: Block, context: Context, depth?: number) => Tree} */
export function buildBlock({ kind, lines }, context, depth = 0) {
  return BUILDERS[depth < MAX_NESTING ? kind : "paragraph"](lines, context, depth + 1);
}

/** @type {(lines: string[], index: number) => Block["kind"]} */
function kindAt(lines, index) {
  const line = lines[index];
  if (FENCE.test(line)) return "code";
  if (HEADING.test(line)) return "heading";
  if (RULE.test(line)) return "rule";
  if (QUOTE.test(line)) return "quote";
  if (ITEM.test(line)) return "list";
  return line.includes("|") && isTableRule(lines[index + 1] ?? "") ? "table" : "paragraph";
}

/** @type {(kind: Block["kind"], lines: string[], start: number) => number} */
function endOf(kind, lines, start) {
  /** @param {(line: string, index: number) => boolean} belongs */
  const skip = (belongs, end = start + 1) => {
    while (end < lines.length && belongs(lines[end], end)) end += 1;
    return end;
  };
  /** @type {(line: string, index: number) => boolean} */
  const isProse = (line, index) => !!line.trim() && kindAt(lines, index) === "paragraph";
  switch (kind) {
    case "code":
      return skip((line) => !closesFence(line, lines[start])) + 1;
    case "quote":
      return skip((line) => QUOTE.test(line));
    case "table":
      return skip((line) => line.includes("|"), start + 2);
    case "list":
      return skip((line, index) => {
        if (!line.trim() || /^( {2}|\t)/.test(line)) return true;
        return kindAt(lines, index) === "list" && isOrdered(line) === isOrdered(lines[start]);
      });
    case "paragraph":
      return skip(isProse);
    default:
      return start + 1;
  }
}

/** @param {string} item */
const isOrdered = (item) => !!ITEM.exec(item)?.[2];

/** @param {string} line */
const isTableRule = (line) => line.includes("|") && cellsOf(line).every((cell) => /^:?-+:?$/.test(cell));

/** @type {(line: string, opening: string) => boolean} */
function closesFence(line, opening) {
  const [, , marks, rest] = FENCE.exec(line) ?? [];
  return (
    !!marks && !rest.trim() && opening.trimStart().startsWith(marks[0]) && !opening.includes(marks + marks[0])
  );
}

/** @param {string} line */
function cellsOf(line) {
  const cells = line
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/, MAX_COLUMNS);
  return cells.map((cell) => cell.trim().replaceAll("\\|", "|"));
}

/** @type {(line: string, width: number) => string} */
const outdent = (line, width) =>
  line[0] === "\t" ? line.slice(1) : line.slice(0, width).trimStart() + line.slice(width);

/** @type {(context: Context, isLast: boolean) => Context} Only the very end of a text grows. */
const within = (context, isLast) => (isLast ? context : { ...context, growing: false });

/** @type {(lines: string[], context: Context, depth: number) => Tree[]} */
function buildAll(lines, context, depth) {
  return splitBlocks(lines).map((block, i, all) =>
    buildBlock(block, within(context, i === all.length - 1), depth),
  );
}

/** @type {(source: string, build: () => Tree, context: Context) => Tree} */
function once(source, build, { built }) {
  const tree = built?.get(source) ?? build();
  built?.set(source, tree);
  return tree;
}

/** @typedef {(lines: string[], context: Context, depth: number) => Tree} Builder */

/** @type {Record<"paragraph" | "heading" | "rule" | "quote" | "code" | "list" | "table", Builder>} */
const BUILDERS = {
  paragraph: (lines, context) => node("p", parseInline(lines.map((line) => line.trim()).join("\n"), context)),

  heading([line], context) {
    const [prefix, marks] = HEADING.exec(line) ?? ["", ""];
    // The page has the first two levels.
    return node(`h${Math.min(marks.length + 2, 6)}`, parseInline(line.slice(prefix.length).trim(), context));
  },

  rule: () => node("hr"),

  quote: (lines, context, depth) =>
    node(
      "blockquote",
      buildAll(
        lines.map((line) => line.replace(QUOTE, "")),
        context,
        depth,
      ),
    ),

  code([opening, ...lines], { growing }) {
    const [, indent, , info] = FENCE.exec(opening) ?? [];
    const last = lines.at(-1) ?? "";
    if (closesFence(last, opening) || (growing && /^[`~]*$/.test(last))) lines.pop();
    // In groups, so that a new line does not make the browser lay out all the others again.
    const groups = [];
    for (let start = 0; start < lines.length; start += CODE_GROUP_LINES) {
      const group = lines.slice(start, start + CODE_GROUP_LINES);
      const text = (indent ? group.map((line) => outdent(line, indent.length)) : group).join("\n");
      groups.push(node("code", [text, "\n"]));
    }
    return node("pre", groups, { "data-language": info.trim().split(" ")[0], tabindex: "0" });
  },

  list(lines, context, depth) {
    const [, indent, number] = ITEM.exec(lines[0]) ?? [];
    /** @type {string[][]} */
    const items = [];
    let width = 0;
    for (const line of lines) {
      const item = ITEM.exec(line);
      if (item && item[1].length <= indent.length + 1) items.push([line.slice((width = item[0].length))]);
      else items[items.length - 1].push(outdent(line, width));
    }
    const children = items.map((item, i) => {
      const build = (growing = false) => node("li", buildAll(item, { ...context, growing }, depth));
      return i === items.length - 1
        ? build(context.growing)
        : once(`${depth}\n${item.join("\n")}`, build, context);
    });
    return number ? node("ol", children, { start: number }) : node("ul", children);
  },

  table([head, rule, ...body], context) {
    const aligns = cellsOf(rule).map((cell) =>
      !cell.endsWith(":") ? "left" : cell[0] === ":" ? "center" : "right",
    );
    /** @type {(tag: string, line: string, isLast: boolean) => Tree} */
    const row = (tag, line, isLast) => {
      const inline = within(context, isLast);
      const cells = cellsOf(line).map((cell, i) =>
        node(tag, parseInline(cell, inline), { class: aligns[i] ?? "left" }),
      );
      return node("tr", cells);
    };
    const rows = body.map((line, i) =>
      i === body.length - 1
        ? row("td", line, true)
        : once(rule + line, () => row("td", line, false), context),
    );
    const table = node("table", [node("thead", [row("th", head, false)]), node("tbody", rows)]);
    return node("div", [table], { class: "table-frame", tabindex: "0" });
  },
};
