import { el, setText } from "./dom.js";

const DRAW_ALL_UP_TO = 100;
const WINDOW_ROWS = 48;
/** As `.windowed td` in the style sheet. */
const ROW_HEIGHT = 32;

/** A scrolling table. Once it is long, only the rows in sight exist. */
export class LongTable {
  #head = el("tr");
  #body = el("tbody");
  #table = el("table", {}, el("thead", {}, this.#head), this.#body);
  #sizer = el("div", {}, this.#table);
  element = el("div", { className: "table-frame", tabIndex: 0, role: "group" }, this.#sizer);
  #count = 0;
  /** Noted on each scroll, because reading it while drawing would force a layout. */
  #scrollTop = 0;
  #fill;

  /** @param {(row: HTMLTableRowElement, index: number) => void} fill */
  constructor(fill) {
    this.#fill = fill;
    this.element.onscroll = () => {
      this.#scrollTop = this.element.scrollTop;
      this.#draw();
    };
  }

  /** @type {(columns: string[], count: number) => HTMLTableRowElement} Returns the head row. */
  update(columns, count) {
    setCells(this.#head, columns, "th");
    this.#count = count;
    this.#draw();
    return this.#head;
  }

  #draw() {
    const windowed = this.#count > DRAW_ALL_UP_TO;
    const size = windowed ? WINDOW_ROWS : this.#count;
    const first = Math.max(0, Math.min(Math.floor(this.#scrollTop / ROW_HEIGHT) - 8, this.#count - size));
    this.#table.classList.toggle("windowed", windowed);
    this.#table.ariaRowCount = String(this.#count + 1);
    this.#sizer.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.#sizer.style.height = windowed ? `${(this.#count + 1) * ROW_HEIGHT}px` : "";
    resize(this.#body, size, "tr");
    [...this.#body.rows].forEach((row, offset) => {
      row.ariaRowIndex = String(first + offset + 2);
      this.#fill(row, first + offset);
    });
  }
}

/** @type {(row: HTMLTableRowElement, texts: string[], tag?: "td" | "th") => void} */
export function setCells(row, texts, tag = "td") {
  resize(row, texts.length, tag);
  texts.forEach((text, index) => setText(row.cells[index], text));
}

/** @type {(parent: Element, size: number, tag: "tr" | "td" | "th") => void} */
function resize(parent, size, tag) {
  for (let count = parent.childElementCount; count < size; count++) parent.append(el(tag));
  for (let count = parent.childElementCount; count > size; count--) parent.lastElementChild?.remove();
}
