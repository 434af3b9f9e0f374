/** @import { Memory } from "../memory.js" */
import { stringifyJson } from "../../client/index.js";
import { ViewCache, el, setChildren, setText } from "../dom.js";
import { asList, asText, messageOf } from "../format.js";
import { controlFor, describeBounds } from "./controls.js";

/**
 * @typedef {object} Field The bounds have JSON Schema's names and meanings.
 * @property {string} name
 * @property {string} [label]
 * @property {string} [hint]
 * @property {string} [placeholder]
 * @property {string} [type] One of those in controls.js.
 * @property {unknown[]} [options]
 * @property {string[]} [optionLabels]
 * @property {unknown} [value] What it shows at first.
 * @property {unknown} [emptyValue] What it gives when left empty. Without this, it is left out.
 * @property {boolean} [required]
 * @property {boolean} [readOnly]
 * @property {number} [minimum]
 * @property {number} [maximum]
 * @property {number} [exclusiveMinimum]
 * @property {number} [exclusiveMaximum]
 * @property {number} [minLength]
 * @property {number} [maxLength]
 */

let fieldsMade = 0;

/** The inputs of a form. An update never undoes what the user has entered. */
export class Fields {
  element = el("div", "fields");
  /** @type {ViewCache<FieldView>} */
  #cache = new ViewCache();
  /** @type {FieldView[]} */
  #views = [];
  #memory;
  #onChange;

  /**
   * @param {Memory} [memory] Keeps what is typed over a reload.
   * @param {() => void} [onChange] Called when `edited` may have changed.
   */
  constructor(memory, onChange) {
    this.#onChange = onChange;
    this.#memory = memory;
    this.element.addEventListener("input", () => this.#noteChange());
  }

  /** @param {Field[]} fields */
  update(fields) {
    /** @type {Map<string, string>} */
    const drafts = new Map(this.#memory?.read());
    this.#views = fields.map((field) => {
      const view = this.#cache.get(
        `${field.type}:${field.name}`,
        () => new FieldView(field, drafts.get(field.name)),
      );
      view.update(field);
      return view;
    });
    this.#cache.sweep();
    setChildren(
      this.element,
      this.#views.map(({ element }) => element),
    );
  }

  /** The names of the fields that the user has changed. */
  get edited() {
    return this.#views.filter(({ isEdited }) => isEdited).map(({ field }) => field.name);
  }

  /**
   * What is on screen, by name.
   * @param {string[]} [names] Of the fields to read. By default, all.
   * @returns {Record<string, any> | undefined} Undefined if a field is wrong. That field says why.
   */
  read(names) {
    const views = this.#views.filter(({ field }) => names?.includes(field.name) ?? true);
    const values = views.map((view) => [view.field.name, view.read()]);
    const wrong = views.find(({ problem }) => problem);
    wrong?.input.focus();
    return wrong ? undefined : Object.fromEntries(values.filter(([, value]) => value !== undefined));
  }

  /**
   * Shows the server's complaint at its field.
   * @param {string} path The field's name, or the path of something inside its value.
   * @param {string} problem
   * @returns {boolean} Whether there is such a field.
   */
  complain(path, problem) {
    const view = this.#views.find(({ field: { name } }) =>
      `${path}.`.replaceAll("[", ".").startsWith(`${name}.`),
    );
    if (!view) return false;
    view.problem = problem;
    view.input.focus();
    return true;
  }

  /**
   * Shows a refusal at the field that it names.
   * @param {{ message: string, field?: string }} refusal
   * @param {string} location Where these fields were in the request, such as `state`.
   */
  explain({ message, field = "" }, location) {
    if (!field.startsWith(`${location}.`)) return false;
    const path = field.slice(location.length + 1);
    return this.complain(path, message.replace(`${field}: `, path.includes(".") ? `${path}: ` : ""));
  }

  /** Leaves what is typed on screen, but not for the next page. */
  forgetDrafts() {
    this.#memory?.write(undefined);
  }

  /**
   * Goes back to the values that the fields were given.
   * @returns {() => void} Brings back what was typed.
   */
  reset() {
    const drafts = this.#views
      .filter(({ isEdited }) => isEdited)
      .map((view) => ({ view, draft: view.draft }));
    for (const view of this.#views) view.draft = undefined;
    this.#noteChange();
    return () => {
      for (const { view, draft } of drafts) view.draft = draft;
      this.#noteChange();
    };
  }

  #noteChange() {
    const kept = this.#views.filter(({ isEdited, field }) => isEdited && field.type !== "password");
    this.#memory?.write(kept.length ? kept.map(({ field, draft }) => [field.name, draft]) : undefined);
    this.#onChange?.();
  }
}

class FieldView {
  #id = `field-${++fieldsMade}`;
  #label = el("label", { htmlFor: this.#id });
  #hint = el("p", { className: "hint", id: `${this.#id}-hint` });
  #problem = el("p", { className: "problem", id: `${this.#id}-problem`, ariaLive: "polite" });
  /** @type {string | undefined} */
  #draft;
  #control;
  #offered = "";
  /** The field's value as text. Kept, because a state key can be large. */
  #givenText;

  /**
   * @param {Field} field
   * @param {string | undefined} draft
   */
  constructor(field, draft) {
    this.field = field;
    this.#draft = draft;
    this.#control = controlFor(field.type);
    this.#givenText = this.#control.toText(field.value);
    this.input = Object.assign(this.#control.create(), { id: this.#id });
    this.input.setAttribute("aria-describedby", `${this.#problem.id} ${this.#hint.id}`);
    this.input.oninput = () => {
      this.#draft = this.#text;
      this.problem = "";
      this.element.classList.toggle("edited", this.isEdited);
    };
    const className = field.type === "checkbox" ? "field checkbox" : "field";
    this.element = el("div", className, this.#label, this.input, this.#problem, this.#hint);
  }

  /** @param {Field} field */
  update(field) {
    const { input } = this;
    if (field.value !== this.field.value) this.#givenText = this.#control.toText(field.value);
    this.field = field;
    setText(this.#label, asText(field.label ?? field.name));
    setText(this.#hint, [asText(field.hint), describeBounds(field)].filter(Boolean).join(" · "));
    input.ariaRequired = String(field.required === true);
    if (input instanceof HTMLSelectElement) this.#offer(input);
    else input.placeholder = asText(field.placeholder);
    if (input instanceof HTMLSelectElement || input.type === "checkbox") input.disabled = !!field.readOnly;
    else input.readOnly = !!field.readOnly;
    this.#show();
  }

  /** What the user typed. Undefined until they type. */
  get draft() {
    return this.#draft;
  }

  set draft(text) {
    this.#draft = text;
    this.problem = "";
    this.#show();
  }

  get isEdited() {
    return this.#draft !== undefined && this.#draft !== this.#givenText;
  }

  get problem() {
    return this.#problem.textContent ?? "";
  }

  set problem(text) {
    setText(this.#problem, text);
    this.input.ariaInvalid = text ? "true" : null;
  }

  /** The value, or undefined if it is to be left out. Sets `problem`. */
  read() {
    try {
      this.problem = "";
      return this.#value;
    } catch (error) {
      this.problem = messageOf(error);
      return undefined;
    }
  }

  get #value() {
    const { field, input } = this;
    const text = this.#text;
    // Such as a date with no year, whose text is empty.
    if (input.validity.badInput || input.validity.typeMismatch) throw new Error(input.validationMessage);
    if (!text.trim() && field.required) throw new Error("This is required.");
    if (!text) return field.type === "checkbox" ? false : field.emptyValue;
    return this.#control.toValue(text, field);
  }

  get #text() {
    const { input } = this;
    return "checked" in input && input.type === "checkbox" ? (input.checked ? "true" : "") : input.value;
  }

  #show() {
    const { input } = this;
    const text = this.#draft ?? this.#givenText;
    this.element.classList.toggle("edited", this.isEdited);
    if (text === this.#text) return;
    if ("checked" in input && input.type === "checkbox") input.checked = !!text;
    else input.value = text;
  }

  /** @param {HTMLSelectElement} select */
  #offer(select) {
    const options = asList(this.field.options);
    if (this.#offered === stringifyJson(options)) return;
    this.#offered = stringifyJson(options);
    const labels = asList(this.field.optionLabels);
    select.replaceChildren(
      new Option("Choose…", ""),
      ...options.map((option, index) => new Option(asText(labels[index] ?? option), stringifyJson(option))),
    );
  }
}
