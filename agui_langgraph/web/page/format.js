/** Values as text. Only `formatNumber` and `formatDuration`, which are for the page's own figures, round. */
import { ExactNumber, parseJson, stringifyJson } from "../client/index.js";

const NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 });
const NUMERAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** @param {number} value */
export const formatNumber = (value) => NUMBER.format(value);

/** @param {number} ms */
export const formatDuration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

/** Any JSON value as text. */
export function asText(/** @type {unknown} */ value) {
  return typeof value === "string" ? value : value == null ? "" : stringifyJson(value);
}

/** Whether the value is a number, or text that spells one, which is how a Python `Decimal` arrives. */
export function isNumeric(/** @type {unknown} */ value) {
  if (typeof value === "string") return NUMERAL.test(value);
  return typeof value === "number" || value instanceof ExactNumber;
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export function isRecord(value) {
  return !!value && typeof value === "object" && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A list, or none while the props that should hold one are still being written. */
export function asList(/** @type {unknown} */ value) {
  return /** @type {any[]} */ (Array.isArray(value) ? value : []);
}

/** Indents JSON, and leaves other text as it is. */
export function indented(/** @type {string} */ text) {
  try {
    return stringifyJson(parseJson(text), 2);
  } catch {
    return text;
  }
}

/** The text in a message's content, which is a string or a list of parts. */
export function textOf(/** @type {unknown} */ content) {
  if (typeof content === "string") return content;
  return asList(content)
    .flatMap((part) => (part?.type === "text" ? part.text : []))
    .join("\n");
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
