/** @typedef {{ op: string, path: string, from?: string, value?: any }} Operation */

/**
 * The document after a JSON Patch. The one given is left as it was: only the objects and arrays
 * on the way to a change are copied, and the rest is shared.
 *
 * @param {any} document
 * @param {Operation[]} operations
 * @returns {any}
 */
export function applyPatch(document, operations) {
  const draft = new Draft(document);
  for (const { op, path, from = "", value } of operations) {
    if (op === "add") draft.add(path, value);
    else if (op === "remove") draft.remove(path);
    else if (op === "move") draft.add(path, draft.remove(from));
    else if (op === "replace") draft.replace(path, value);
    else if (op === "copy") draft.copy(from, path);
    else throw new Error(`The patch operation "${op}" is not supported.`);
  }
  return draft.holder.document;
}

class Draft {
  /** The copies that this patch made, which nobody else has seen and so may change in place. */
  #copies = new Set();

  /** @param {any} document */
  constructor(document) {
    this.holder = { document };
  }

  /** @type {(path: string, value: unknown) => void} */
  add(path, value) {
    const [parent, key] = this.#locate(path);
    if (!Array.isArray(parent)) put(parent, key, value);
    else if (key === "-" || key === String(parent.length)) parent.push(value);
    else parent.splice(Number(key), 1, value, get(parent, key));
  }

  /** @param {string} path */
  remove(path) {
    const [parent, key] = this.#locate(path);
    const value = get(parent, key);
    if (Array.isArray(parent)) parent.splice(Number(key), 1);
    else delete parent[key];
    return value;
  }

  /** @type {(path: string, value: unknown) => void} */
  replace(path, value) {
    const [parent, key] = this.#locate(path);
    get(parent, key);
    put(parent, key, value);
  }

  /** @type {(from: string, path: string) => void} */
  copy(from, path) {
    const value = get(...this.#locate(from));
    // The value will be in two places, and a change to one must not show in the other.
    this.#copies.clear();
    this.add(path, value);
  }

  /** @type {(path: string) => [parent: any, key: string]} The parent is a copy, and so are its parents. */
  #locate(path) {
    const keys = `document${path}`.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    /** @type {any} */
    let parent = this.holder;
    for (const key of keys.slice(0, -1)) {
      let child = get(parent, key);
      if (!this.#copies.has(child)) {
        if (typeof child !== "object" || !child)
          throw new Error(`A patch goes into "${key}", a plain value.`);
        child = Array.isArray(child) ? child.slice() : { ...child };
        this.#copies.add(child);
        put(parent, key, child);
      }
      parent = child;
    }
    return [parent, keys[keys.length - 1]];
  }
}

// Reading and writing own properties only keeps a path such as /__proto__/x inside the document.

/** @type {(parent: any, key: string) => any} */
function get(parent, key) {
  if (Object.prototype.propertyIsEnumerable.call(parent, key)) return parent[key];
  throw new Error(`A patch names "${key}", which does not exist.`);
}

/** @type {(parent: object, key: string, value: unknown) => void} */
function put(parent, key, value) {
  Object.defineProperty(parent, key, { value, writable: true, enumerable: true, configurable: true });
}
