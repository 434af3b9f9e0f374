/** The input for each type of field, and how what is typed in it becomes a value. */
/** @import { Field } from "./fields.js" */
import { parseJson, stringifyJson } from "../../client/index.js";
import { el } from "../dom.js";
import { asList, asText, isNumeric, messageOf } from "../format.js";

/**
 * Every control holds text, which is empty until something is entered. That text is also its draft.
 * @typedef {object} Control
 * @property {() => HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} create
 * @property {(value: any) => string} toText
 * @property {(text: string, field: Field) => unknown} toValue Throws an error that tells the user what to change.
 */

/** @type {(type: string, parts?: Partial<Control>) => Control} */
const input = (type, parts) => ({
  create: () => el("input", { type }),
  toText: asText,
  toValue: toCheckedText,
  ...parts,
});
/** @type {(className?: string) => Control["create"]} */
const textarea =
  (className = "") =>
  () =>
    el("textarea", { className, spellcheck: !className });

/** @type {Map<unknown, Control>} */
const CONTROLS = new Map(
  Object.entries({
    text: input("text"),
    textarea: input("text", { create: textarea() }),
    email: input("email"),
    url: input("url"),
    password: input("password"),
    date: input("date"),
    time: input("time", { toValue: (text) => (text.length === 5 ? `${text}:00` : text) }),
    "date-time": input("datetime-local", { toText: toLocalTime, toValue: withUtcOffset }),
    // Not <input type="number">, which changes its value at a turn of the mouse wheel.
    number: input("text", { toValue: toNumber }),
    integer: input("text", { toValue: toNumber }),
    decimal: input("text", { toValue: (text, field) => asText(toNumber(text, field)) }),
    checkbox: input("checkbox", { toText: (value) => (value === true ? "true" : ""), toValue: () => true }),
    select: {
      create: () => el("select"),
      toText: (value) => (value == null ? "" : stringifyJson(value)),
      toValue: (text) => parseJson(text),
    },
    lines: { create: textarea(), toText: (value) => asList(value).join("\n"), toValue: toLines },
    json: {
      create: textarea("code"),
      toText: (value) => (value == null ? "" : stringifyJson(value, 2)),
      toValue: toJson,
    },
  }),
);

/** @param {unknown} type An unknown one gets a plain text input. */
export const controlFor = (type) => CONTROLS.get(type) ?? input("text");

/** @type {Control["toValue"]} */
function toCheckedText(text, { minLength, maxLength }) {
  const { length } = [...text];
  if (minLength && length < minLength) throw new Error(`Enter at least ${minLength} characters.`);
  if (maxLength && length > maxLength) throw new Error(`Enter at most ${maxLength} characters.`);
  return text;
}

/** @type {Control["toValue"]} The digits go on as typed, and are never rounded to a double. */
function toNumber(typed, field) {
  const text = typed.trim();
  if (field.type === "integer" && !/^[+-]?\d+$/.test(text))
    throw new Error("Enter a whole number, in digits only.");
  if (!isNumeric(text)) throw new Error("Enter a number, such as 12 or 0.5.");
  if (!boundsOf(field).every(({ holds, limit }) => holds(Number(text), Number(limit)))) {
    throw new Error(`Enter a number that is ${describeBounds(field)}.`);
  }
  // JSON has no "+5", "007", ".5" or "5.".
  const [, sign, whole, fraction, exponent] = /^\+?(-?)0*(\d*)\.?(\d*)(.*)$/.exec(text) ?? [];
  return parseJson(`${sign}${whole || 0}${fraction && `.${fraction}`}${exponent}`);
}

/** @param {Field} field */
function boundsOf({ minimum, maximum, exclusiveMinimum, exclusiveMaximum }) {
  /** @type {{ words: string, limit: unknown, holds: (size: number, limit: number) => boolean }[]} */
  const bounds = [
    { words: "at least", limit: minimum, holds: (size, limit) => size >= limit },
    { words: "above", limit: exclusiveMinimum, holds: (size, limit) => size > limit },
    { words: "at most", limit: maximum, holds: (size, limit) => size <= limit },
    { words: "below", limit: exclusiveMaximum, holds: (size, limit) => size < limit },
  ];
  return bounds.filter(({ limit }) => isNumeric(limit));
}

/** @param {Field} field */
export function describeBounds(field) {
  return boundsOf(field)
    .map(({ words, limit }) => `${words} ${limit}`)
    .join(" and ");
}

/** @param {string} text */
export function toJson(text) {
  try {
    return parseJson(text);
  } catch (error) {
    throw new Error(`This is not JSON: ${messageOf(error)}`);
  }
}

/** @param {string} text One item on each line, or a JSON list. */
function toLines(text) {
  if (/^\s*\[\s*("[^]*")?\s*\]\s*$/.test(text)) return toJson(text);
  return text.split("\n").filter((line) => line.trim());
}

/** @param {unknown} value An ISO time, which the input shows by the user's own clock. */
function toLocalTime(value) {
  const time = new Date(asText(value));
  if (Number.isNaN(time.getTime())) return "";
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {string} text The same clock time as on screen, with the zone that JSON Schema requires. */
function withUtcOffset(text) {
  const minutes = -new Date(text).getTimezoneOffset();
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${text}${text.length === 16 ? ":00" : ""}${minutes < 0 ? "-" : "+"}${offset}`;
}
