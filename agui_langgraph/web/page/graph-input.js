/** @import { RunOptions } from "./page.js" */
/** @import { Features } from "./setup.js" */
import { parseJson, stringifyJson } from "../client/index.js";
import { fieldsFor } from "./forms/schema.js";

/**
 * The input of a graph that has no chat.
 *
 * A filled-in form becomes a user message with a line for each field, such as `depth: 3`. The values
 * are read back from those lines, so Edit and Regenerate work on it, also after a reload.
 */
export class GraphInput {
  #names;

  /** @param {Features} features */
  constructor({ chat, inputKey, inputSchema }) {
    const fields = chat === false ? fieldsFor(inputSchema ?? {}) : [];
    this.#names = fields.map(({ name }) => name);
    /** Whether the graph has a use for the message box. */
    this.takesText = chat !== false || !!inputKey;
    /** The field that the message box stands for. */
    this.textField = fields.find(({ name }) => name === inputKey);
    this.otherFields = fields.filter(({ name }) => name !== inputKey);
  }

  /** @type {(text: string, values: Record<string, unknown>) => string} */
  messageFor(text, values) {
    if (!Object.keys(values).length) return text;
    const all = text && this.textField ? { [this.textField.name]: text, ...values } : values;
    return Object.entries(all)
      .map(([name, value]) => `${name}: ${stringifyJson(value)}`)
      .join("\n");
  }

  /**
   * @param {string} message
   * @returns {Record<string, unknown> | undefined} Undefined for text that is not a filled-in form.
   */
  valuesIn(message) {
    if (!this.otherFields.length) return undefined;
    const lines = message.split("\n").filter((line) => line.trim());
    const pairs = lines.map((line) => /^\s*([^:]+?)\s*:([^]*)$/.exec(line) ?? ["", ""]);
    if (!pairs.length || !pairs.every(([, name]) => this.#names.includes(name))) return undefined;
    try {
      return Object.fromEntries(pairs.map(([, name, json]) => [name, parseJson(json)]));
    } catch {
      return undefined;
    }
  }

  /** @type {(message: string, options: RunOptions) => RunOptions} */
  optionsFor(message, options) {
    const input = this.valuesIn(message);
    return input ? { ...options, forwardedProps: { input } } : options;
  }
}
