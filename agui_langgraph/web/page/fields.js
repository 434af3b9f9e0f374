import { ViewCache, el, setChildren, setText } from "./dom.js";
import { asList, asText } from "./format.js";

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} [label]
 * @property {string} [type] text, number, checkbox, select, textarea or json.
 * @property {unknown[]} [options]
 * @property {unknown} [value]
 * @property {boolean} [required]
 */

/** The inputs of a form. An update never undoes what the user has entered. */
export class Fields {
  element = el("div", "fields");
  /** @type {ViewCache<FieldView>} */
  #cache = new ViewCache();
  /** @type {FieldView[]} */
  #views = [];

  /** @param {Field[]} fields */
  update(fields) {
    this.#views = fields.map((field) => {
      const view = this.#cache.get(`${field.type ?? "text"}:${field.name}`, () => new FieldView(field));
      view.update(field);
      return view;
    });
    this.#cache.sweep();
    setChildren(
      this.element,
      this.#views.map(({ element }) => element),
    );
  }

  /** By name. A field left empty is left out. */
  get values() {
    return Object.fromEntries(
      this.#views.map((view) => [view.name, view.value]).filter(([, v]) => v !== undefined),
    );
  }
}

class FieldView {
  #label = el("span");
  #touched = false;
  /** @type {unknown[]} */
  #options = [];
  #type;
  #input;

  /** @param {Field} field */
  constructor({ name, type = "text" }) {
    this.name = name;
    this.#type = type;
    this.#input = inputFor(type);
    this.#input.oninput = () => {
      this.#touched = true;
      if (type === "json") this.#input.setCustomValidity(jsonProblem(this.#input.value));
    };
    this.element = el("label", type === "checkbox" ? "field checkbox" : "field", this.#label, this.#input);
  }

  /** @param {Field} field */
  update({ name, label, options, value, required }) {
    const input = this.#input;
    setText(this.#label, asText(label ?? name));
    input.required = required === true;
    if (input instanceof HTMLSelectElement) this.#offer(input, asList(options));
    if (this.#touched || document.activeElement === input) return;
    if (input instanceof HTMLInputElement && this.#type === "checkbox") input.checked = value === true;
    else input.value = this.#type === "json" ? (JSON.stringify(value, null, 2) ?? "") : asText(value);
  }

  get value() {
    const input = this.#input;
    if (input instanceof HTMLInputElement && this.#type === "checkbox") return input.checked;
    if (!input.value) return undefined;
    if (input instanceof HTMLSelectElement) return this.#options[input.selectedIndex - 1];
    return this.#type === "number"
      ? Number(input.value)
      : this.#type === "json"
        ? JSON.parse(input.value)
        : input.value;
  }

  /** @type {(select: HTMLSelectElement, options: unknown[]) => void} */
  #offer(select, options) {
    if (select.length && asText(options) === asText(this.#options)) return;
    const chosen = select.value;
    this.#options = [...options];
    select.replaceChildren(
      new Option("Choose…", ""),
      ...options.map(asText).map((text) => new Option(text, text)),
    );
    select.value = chosen;
  }
}

/** @param {string} type */
function inputFor(type) {
  if (type === "select") return el("select");
  if (type === "textarea" || type === "json")
    return el("textarea", { rows: 3, className: type === "json" ? "code" : "" });
  if (type === "number") return el("input", { type, step: "any" });
  return el("input", { type: type === "checkbox" ? type : "text" });
}

/** @param {string} text */
export function jsonProblem(text) {
  try {
    JSON.parse(text || "null");
    return "";
  } catch (error) {
    return `This is not JSON: ${/** @type {Error} */ (error).message}`;
  }
}
