import { stringifyJson } from "../../client/index.js";
import { copyButton } from "../copy.js";
import { el } from "../dom.js";
import { asText, isRecord } from "../format.js";

/** Below this depth a value is shown as JSON, since nested lists would be too narrow to read. */
const MAX_DEPTH = 3;

/** @type {import("./registry.js").Component} A graph's result that is not text. */
export default function data({ element, markdown }) {
  /** @type {(value: unknown, depth: number) => HTMLElement} */
  function draw(value, depth) {
    if (typeof value === "string" && value.includes("\n")) {
      const view = markdown();
      view.update(value);
      return view.element;
    }
    const items = isRecord(value) || Array.isArray(value) ? Object.entries(value) : [];
    if (!items.length) return el("span", {}, value === null ? "null" : asText(value));
    if (depth >= MAX_DEPTH) return el("pre", {}, stringifyJson(value, 2));
    if (Array.isArray(value))
      return el("ul", {}, ...value.map((item) => el("li", {}, draw(item, depth + 1))));
    const pairs = items.flatMap(([key, item]) => [el("dt", {}, key), el("dd", {}, draw(item, depth + 1))]);
    return el("dl", "pairs", ...pairs);
  }

  /** @type {unknown} */
  let shown;
  return ({ value = null }) => {
    if (value === shown) return;
    shown = value;
    const copy = copyButton(() => stringifyJson(value, 2), "Copy as JSON");
    element.replaceChildren(
      el("div", "panel data", el("header", {}, el("h3", {}, "Result"), copy), draw(value, 0)),
    );
  };
}
