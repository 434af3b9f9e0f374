const NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 });

/** @param {number} value */
export const formatNumber = (value) => NUMBER.format(value);

/** @param {number} ms */
export const formatDuration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

/** Any JSON value as text. */
export function asText(/** @type {unknown} */ value) {
  return typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);
}

/** A list, or none while the props that should hold one are still being written. */
export function asList(/** @type {unknown} */ value) {
  return /** @type {any[]} */ (Array.isArray(value) ? value : []);
}

/** Indents JSON, and leaves other text as it is. */
export function indented(/** @type {string} */ text) {
  try {
    // Parsing would round an integer this long, and what is shown must be what was sent.
    return /\d{16}/.test(text) ? text : JSON.stringify(JSON.parse(text), null, 2);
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
