/** Keeps the identity of what did not change, so that `===` tells a view what to draw again. */

/**
 * `before` if it has the very same members as `after`, and otherwise `after`.
 * @template {object} T
 * @param {T | undefined} before
 * @param {T} after
 * @returns {T}
 */
export function unlessSame(before, after) {
  if (!before) return after;
  if (Array.isArray(before) && Array.isArray(after)) {
    return before.length === after.length && after.every((item, i) => item === before[i]) ? before : after;
  }
  const keys = /** @type {(keyof T)[]} */ (Object.keys(after));
  const same = keys.length === Object.keys(before).length;
  return same && keys.every((key) => key in before && before[key] === after[key]) ? before : after;
}

/**
 * The JSON value `after`, built from the parts of `before` that equal its own.
 * @template T
 * @param {any} before
 * @param {T} after
 * @returns {T}
 */
export function share(before, after) {
  if (before === after || !isObject(before) || !isObject(after)) return after;
  if (Object.getPrototypeOf(before) !== Object.getPrototypeOf(after)) return after;
  const merged = Array.isArray(after)
    ? after.map((item, index) => share(before[index], item))
    : Object.fromEntries(Object.entries(after).map(([key, item]) => [key, share(before[key], item)]));
  if (unlessSame(before, merged) === before) return /** @type {T} */ (before);
  // An instance, such as an ExactNumber, must not be rebuilt as a plain object.
  return Object.getPrototypeOf(merged) === Object.getPrototypeOf(after) ? /** @type {T} */ (merged) : after;
}

/** @type {(value: unknown) => value is Record<string, any>} */
export const isObject = (value) => typeof value === "object" && value !== null;
