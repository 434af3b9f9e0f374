/**
 * JSON that never changes a number's digits. `JSON.parse` reads every number as a double, which
 * turns the order number 1234567890123456789 into ...800 and the version 1.10 into 1.1.
 */

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
/** Stands before a number's digits while they travel as a string. Random, so no text can hold it. */
const TAG = `exact-number-${crypto.getRandomValues(new Uint32Array(3)).join("-")}:`;
const TAGGED = new RegExp(`"${TAG}([^"]+)"`, "g");

/** A number kept as it was written. */
export class ExactNumber {
  /** @param {string} text A number in JSON's syntax. */
  constructor(text) {
    if (!NUMBER.test(text)) throw new SyntaxError(`"${text}" is not a number.`);
    /** @readonly */
    this.text = text;
  }

  toString() {
    return this.text;
  }

  /** The nearest double. */
  valueOf() {
    return Number(this.text);
  }

  /** For `JSON.stringify`, which can keep the digits only in a string. `stringifyJson` writes a number. */
  toJSON() {
    return this.text;
  }
}

/**
 * For text that a person reads or edits. A number that would not be written back the same
 * becomes an `ExactNumber`.
 * @param {string} text
 * @returns {any}
 */
export function parseJson(text) {
  return parseKeeping(text, (number) => String(Number(number)) !== number);
}

/**
 * For what the server sends. Its floats are doubles already, so only long integers need care,
 * and most events are spared the search for them.
 * @param {string} text
 * @returns {any}
 */
export function parseResponse(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return parseKeeping(text, (number) => /^-?\d+$/.test(number) && !Number.isSafeInteger(Number(number)));
}

/**
 * `JSON.stringify`, with each `ExactNumber` and `BigInt` written digit for digit.
 * @param {unknown} value
 * @param {number} [indent]
 */
export function stringifyJson(value, indent) {
  /** @type {(this: any, key: string, item: unknown) => unknown} */
  function tag(key, item) {
    return this[key] instanceof ExactNumber || typeof item === "bigint" ? `${TAG}${item}` : item;
  }
  return JSON.stringify(value, tag, indent)?.replace(TAGGED, "$1");
}

/** @type {(text: string, mustKeep: (number: string) => boolean) => any} */
function parseKeeping(text, mustKeep) {
  // First as it is, so that a syntax error speaks of the text that the user wrote.
  const plain = JSON.parse(text);
  let inString = false;
  const tagged = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    else if (!inString && mustKeep(token)) return `"${TAG}${token}"`;
    return token;
  });
  if (tagged.length === text.length) return plain;
  return JSON.parse(tagged, (_, item) =>
    typeof item === "string" && item.startsWith(TAG) ? new ExactNumber(item.slice(TAG.length)) : item,
  );
}
