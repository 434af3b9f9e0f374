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
  #selected = -1;
  #fill;
  #onSelect;

  /**
   * @param {(row: HTMLTableRowElement, index: number) => void} fill
   * @param {(index: number) => void} [onSelect] Told of the row chosen by a click or an arrow key.
   */
  constructor(fill, onSelect) {
    this.#fill = fill;
    this.#onSelect = onSelect;
    this.#body.onclick = ({ target }) => {
      const row = /** @type {Element} */ (target).closest("tr");
      if (row && onSelect) this.#select(Number(row.ariaRowIndex) - 2);
    };
    this.element.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step || !onSelect || !this.#count) return;
      event.preventDefault();
      this.#moveSelection(step);
    };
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

  /** Whether rows are cut to one line each. */
  get windowed() {
    return this.#count > DRAW_ALL_UP_TO;
  }

  clearSelection() {
    this.#selected = -1;
    this.#draw();
  }

  /** @param {number} index */
  #select(index) {
    this.#selected = index;
    this.#draw();
    this.#onSelect?.(index);
  }

  /** @param {number} step */
  #moveSelection(step) {
    const from = this.#body.querySelector(".selected") ? this.#selected + step : this.#scrollTop / ROW_HEIGHT;
    this.#select(Math.max(0, Math.min(Math.ceil(from), this.#count - 1)));
    this.#body.querySelector(".selected")?.scrollIntoView({ block: "nearest" });
  }

  #draw() {
    const { windowed } = this;
    const size = windowed ? WINDOW_ROWS : this.#count;
    const first = Math.max(0, Math.min(Math.floor(this.#scrollTop / ROW_HEIGHT) - 8, this.#count - size));
    this.#table.classList.toggle("windowed", windowed);
    this.#table.ariaRowCount = String(this.#count + 1);
    this.#sizer.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.#sizer.style.height = windowed ? `${(this.#count + 1) * ROW_HEIGHT}px` : "";
    resize(this.#body, size, "tr");
    [...this.#body.rows].forEach((row, offset) => {
      row.ariaRowIndex = String(first + offset + 2);
      row.classList.toggle("selected", first + offset === this.#selected);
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
