import { button, el, setText } from "../dom.js";
import { asList, asText, counted, isNumeric, isRecord } from "../format.js";
import { LongTable, setCells } from "../long-table.js";

/** @typedef {{ label: string, key?: string }} Column `key` finds its cell in a row that is an object. */

const MAX_COLUMNS = 200;
/** How many rows decide whether a column holds numbers. */
const SAMPLE_ROWS = 20;

/** @type {import("./registry.js").Component} */
export default function table({ element }) {
  /** @type {unknown[]} */
  let rows = [];
  /** @type {Column[]} */
  let columns = [];
  /** @type {boolean[]} */
  let holdsNumbers = [];
  let opened = -1;
  const title = el("h3");
  const count = el("span", "muted");
  const wholeRow = el("dl", {
    className: "pairs",
    tabIndex: 0,
    ariaLabel: "Selected row",
    ariaLive: "polite",
  });
  const close = button("Close", () => (open(-1), grid.clearSelection(), grid.element.focus()), "quiet small");
  const detail = el("div", { className: "row-detail", hidden: true }, wholeRow, close);
  const grid = new LongTable((row, index) => {
    setCells(row, cellsOf(rows[index], columns).map(asText));
    alignNumbers(row);
  }, open);
  element.append(el("div", "panel flush", el("header", {}, title, count), grid.element, detail));

  /** @param {HTMLTableRowElement} row */
  function alignNumbers(row) {
    [...row.cells].forEach((cell, column) => cell.classList.toggle("right", holdsNumbers[column]));
  }

  /** @param {number} index A long table cuts its cells to a line, so the chosen row is shown whole below. */
  function open(index) {
    opened = index;
    detail.hidden = !grid.windowed || !(index in rows);
    if (detail.hidden) return;
    const pairs = cellsOf(rows[index], columns).flatMap((cell, column) => [
      el("dt", {}, columns[column].label),
      el("dd", {}, asText(cell)),
    ]);
    wholeRow.replaceChildren(...pairs);
  }

  return (props) => {
    const before = rows[opened];
    rows = asList(props.rows);
    const all = columnsOf(asList(props.columns), rows);
    columns = all.slice(0, MAX_COLUMNS);
    const sample = rows.slice(0, SAMPLE_ROWS).map((row) => cellsOf(row, columns));
    holdsNumbers = columns.map((_, column) => {
      const cells = sample.map((row) => row[column]).filter((cell) => cell != null);
      return cells.length > 0 && cells.every(isNumeric);
    });
    const labels = columns.map(({ label }) => label);
    alignNumbers(grid.update(labels, rows.length));
    if (rows[opened] !== before) open(opened);

    const notes = [counted(rows.length, "row")];
    if (all.length > columns.length) notes.push(`first ${MAX_COLUMNS} of ${counted(all.length, "column")}`);
    if (grid.windowed) notes.push("select one to read it whole");
    setText(title, asText(props.title));
    setText(count, notes.join(" · "));
    grid.element.ariaLabel = asText(props.title) || "Table";
  };
}

/** @type {(row: unknown, columns: Column[]) => unknown[]} */
function cellsOf(row, columns) {
  if (isRecord(row)) return columns.map(({ key }) => (key && Object.hasOwn(row, key) ? row[key] : null));
  const cells = Array.isArray(row) ? row : [row];
  return columns.map((_, index) => cells[index]);
}

/**
 * The declared columns, and as many more as the rows need.
 * @type {(declared: unknown[], rows: unknown[]) => Column[]}
 */
function columnsOf(declared, rows) {
  /** @type {Set<string>} */
  const keys = new Set();
  let width = 0;
  for (const row of rows) {
    if (isRecord(row)) for (const key of Object.keys(row)) keys.add(key);
    else width = Math.max(width, Array.isArray(row) ? row.length : 1);
  }
  const columns = declared.map((column) => matched(column, [...keys]));
  const unused = [...keys].filter((key) => !columns.some((column) => column.key === key));
  const unmatched = columns.filter(({ key }) => key === undefined);
  if (unmatched.length === columns.length && columns.length === unused.length) {
    // Headings that are all worded differently from the keys, as in another language.
    columns.forEach((column, index) => (column.key = unused[index]));
  } else if (unmatched.length || !columns.length) {
    for (const key of unused) columns.push({ label: key, key });
  }
  while (columns.length < width) columns.push({ label: "" });
  return columns;
}

/** @type {(column: unknown, keys: string[]) => Column} "Unit price" finds the key `unit_price`. */
function matched(column, keys) {
  const name = asText(isRecord(column) ? (column.key ?? column.name ?? column.label) : column);
  /** @param {string} text */
  const plain = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "") || text;
  return {
    label: isRecord(column) ? asText(column.label ?? column.title ?? name) : name,
    key: keys.includes(name) ? name : keys.find((key) => plain(key) === plain(name)),
  };
}
