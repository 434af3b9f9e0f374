/** Where links and images point, and the trees that are safe to draw for them. */
/** @import { Tree } from "./tree.js" */
import { imageAllowed, linkTarget } from "../urls.js";
import { unescaped } from "./entities.js";
import { node } from "./tree.js";

/** @typedef {{ address: string, title?: string }} Target */

// Each backslash can be read in one way only, which keeps a failing match linear.
const CHARACTER = String.raw`(?:\\[^ \t\n]|\\(?![^ \t\n])|[^ \t\n()\\])`;
const PLAIN = String.raw`(?!<)(?:${CHARACTER}|\((?:${CHARACTER}|\(${CHARACTER}*\))*\))+`;
const ADDRESS = String.raw`(<(?:\\.|[^<>\n\\])*>|${PLAIN})`;
const TITLE = String.raw`("(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'|\((?:\\[^]|[^()\\])*\))`;
const LABEL = String.raw`\[((?:\\.|[^[\]\\]){0,999})\]`;
const INLINE = new RegExp(String.raw`\(\s*(?:${ADDRESS}(?:\s+${TITLE})?\s*)?\)`, "y");
const REFERENCE = new RegExp(LABEL, "y");
const DEFINITION = new RegExp(String.raw`^(?!\[\^|\[\s*\])${LABEL}:\s*${ADDRESS}(?:\s+${TITLE})?\s*$`);

/**
 * What follows a link's text: `(address "title")`, `[label]`, or nothing if the text is itself a label.
 * @param {string} text
 * @param {number} from Just past the closing bracket.
 * @param {string} label The link's text.
 * @param {Map<string, Target> | undefined} definitions
 * @returns {Target & { end: number } | undefined}
 */
export function readTarget(text, from, label, definitions) {
  INLINE.lastIndex = REFERENCE.lastIndex = from;
  const inline = INLINE.exec(text);
  if (inline) return { ...targetOf(inline[1], inline[2]), end: INLINE.lastIndex };
  if (!definitions?.size) return undefined;
  const reference = REFERENCE.exec(text);
  const target = definitions.get(keyOf(reference?.[1] || label));
  return target && { ...target, end: reference ? REFERENCE.lastIndex : from };
}

/** @type {(line: string) => [key: string, Target] | undefined} From `[label]: address "title"`. */
export function readDefinition(line) {
  const match = DEFINITION.exec(line);
  return match ? [keyOf(match[1]), targetOf(match[2], match[3])] : undefined;
}

/** @type {(address: string, children: Tree[], title?: string) => Tree} */
export function link(address, children, title) {
  const href = linkTarget(address);
  if (!href) return node("span", children);
  return node("a", children, { href, target: "_blank", rel: "noopener noreferrer", ...(title && { title }) });
}

/** @type {(address: string, alt: string, options: { imageHosts: string[] }, title?: string) => Tree} */
export function image(address, alt, { imageHosts }, title) {
  if (imageAllowed(address, imageHosts))
    return node("img", [], { src: address, alt, ...(title && { title }) });
  return node("span", [link(address, [`Image not loaded${alt && `: ${alt}`}`])], { class: "blocked-image" });
}

/** @type {(address?: string, title?: string) => Target} */
function targetOf(address = "", title = "") {
  return {
    address: unescaped(address[0] === "<" ? address.slice(1, -1) : address),
    title: unescaped(title.slice(1, -1)),
  };
}

/** @param {string} label */
const keyOf = (label) => label.trim().replace(/\s+/g, " ").toLowerCase().toUpperCase();
