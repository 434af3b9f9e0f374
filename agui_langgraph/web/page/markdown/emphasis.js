/** Pairs up `*`, `_` and `~~` by CommonMark's rules. */
/** @import { Tree } from "./tree.js" */
import { UNSPACED } from "../urls.js";
import { append, node } from "./tree.js";

/** @typedef {{ run: string, opens: boolean, closes: boolean }} Delimiter */
/** @typedef {{ delimiter?: Delimiter, unused: string, children: Tree[] }} Span */

const PUNCTUATION = /[\p{P}\p{S}]/u;
const MAX_OPEN = 16;
const MAX_RUN = 6;

/**
 * @param {string} run
 * @param {string} before The character before it, or a space.
 * @param {string} after
 * @returns {Delimiter}
 */
export function delimiter(run, before, after) {
  const [left, right] = [flanks(after, before), flanks(before, after)];
  if (run.length > MAX_RUN) return { run, opens: false, closes: false };
  // Models write **Label:**text, which CommonMark would leave as it is.
  if (run[0] !== "_") return { run, opens: left, closes: right || (run === "**" && before === ":") };
  // An underscore inside a word, as in snake_case, is no mark.
  return {
    run,
    opens: left && (!right || PUNCTUATION.test(before)),
    closes: right && (!left || PUNCTUATION.test(after)),
  };
}

/**
 * @param {(Tree | Delimiter)[]} items
 * @param {boolean} [growing] Counts what is still open as closed, so that no marks flash by.
 */
export function withEmphasis(items, growing = false) {
  /** @type {Span[]} Innermost last. */
  const open = [{ unused: "", children: [] }];
  const innermost = () => open[open.length - 1];
  const abandon = () => {
    const [{ unused, children }] = open.splice(-1);
    for (const child of [unused, ...children]) append(innermost().children, child);
  };
  /** @param {number} available How many marks the closer has. Returns how many it used. */
  const close = (available) => {
    const span = innermost();
    const used = Math.min(2, available, span.unused.length);
    span.children = [node(span.unused[0] === "~" ? "del" : used === 2 ? "strong" : "em", span.children)];
    span.unused = span.unused.slice(used);
    if (!span.unused) abandon();
    return used;
  };

  for (const item of items) {
    if (typeof item === "string" || "tag" in item) {
      append(innermost().children, item);
      continue;
    }
    let unused = item.run;
    while (unused && item.closes) {
      const index = open.findLastIndex((span) => span.delimiter && arePair(span.delimiter, item));
      if (index < 0) break;
      while (open.length > index + 1) abandon();
      unused = unused.slice(close(unused.length));
    }
    if (unused && item.opens && open.length < MAX_OPEN) open.push({ delimiter: item, unused, children: [] });
    else append(innermost().children, unused);
  }
  while (open.length > 1) {
    // The star of 2*3 could open, but most likely never will.
    if (growing && !innermost().delimiter?.closes) close(2);
    else abandon();
  }
  return open[0].children;
}

/** @type {(inner: string, outer: string) => boolean} Whether a run leans on the character `inner`. */
function flanks(inner, outer) {
  if (/\s/.test(inner)) return false;
  return !PUNCTUATION.test(inner) || /\s/.test(outer) || PUNCTUATION.test(outer) || UNSPACED.test(outer);
}

/** @type {(opener: Delimiter, closer: Delimiter) => boolean} */
function arePair(opener, closer) {
  if (opener.run[0] !== closer.run[0]) return false;
  // The rule of three, by which the ** in *a**b**c* does not close the first star.
  const isAmbiguous = opener.closes || closer.opens;
  return !isAmbiguous || (opener.run.length + closer.run.length) % 3 !== 0 || closer.run.length % 3 === 0;
}
