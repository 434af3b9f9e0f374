import { el, setText } from "../dom.js";
import { asList, asText, formatNumber } from "../format.js";
import { LongTable, setCells } from "../long-table.js";

const MAX_COLUMNS = 200;

/** @type {import("./registry.js").Component} */
export default function table({ element }) {
  /** @type {unknown[]} */
  let rows = [];
  const title = el("h3");
  const count = el("span", "muted");
  /** @param {number} index */
  const cellsAt = (index) => asList(rows[index]).slice(0, MAX_COLUMNS);
  const grid = new LongTable((row, index) => {
    setCells(row, cellsAt(index).map(asText));
    alignNumbers(row, cellsAt(0));
  });
  element.append(el("div", "panel flush", el("header", {}, title, count), grid.element));
  return (props) => {
    rows = asList(props.rows);
    setText(title, asText(props.title));
    setText(count, rows.length === 1 ? "1 row" : `${formatNumber(rows.length)} rows`);
    grid.element.ariaLabel = asText(props.title) || "Table";
    alignNumbers(
      grid.update(asList(props.columns).slice(0, MAX_COLUMNS).map(asText), rows.length),
      cellsAt(0),
    );
  };
}

/** @type {(row: HTMLTableRowElement, sample: unknown[]) => void} */
function alignNumbers(row, sample) {
  [...row.cells].forEach((cell, column) =>
    cell.classList.toggle("right", typeof sample[column] === "number"),
  );
}
