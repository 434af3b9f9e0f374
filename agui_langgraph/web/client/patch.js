/** @typedef {{ op: string, path: string, from?: string, value?: any }} Operation */

/**
 * Applies a JSON Patch in place, so that its cost follows the change and not the document.
 *
 * @param {any} document
 * @param {Operation[]} operations
 * @returns {any} The document, which is a new one if the patch replaced its root.
 */
export function applyPatch(document, operations) {
  const holder = { document };
  for (const { op, path, from = "", value } of operations) {
    if (op === "add") add(holder, path, structuredClone(value));
    else if (op === "remove") remove(holder, path);
    else if (op === "move") add(holder, path, remove(holder, from));
    else if (op === "replace") put(...existing(holder, path), structuredClone(value));
    else if (op === "copy") add(holder, path, structuredClone(get(...existing(holder, from))));
    else throw new Error(`The patch operation "${op}" is not supported.`);
  }
  return holder.document;
}

/** @type {(holder: object, path: string, value: unknown) => void} */
function add(holder, path, value) {
  const [parent, key] = locate(holder, path);
  if (!Array.isArray(parent)) put(parent, key, value);
  else if (key === "-" || key === String(parent.length)) parent.push(value);
  else parent.splice(Number(existing(holder, path)[1]), 0, value);
}

/** @type {(holder: object, path: string) => unknown} */
function remove(holder, path) {
  const [parent, key] = existing(holder, path);
  const value = parent[key];
  if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete parent[key];
  return value;
}

/** @type {(holder: object, path: string) => [parent: any, key: string]} */
function existing(holder, path) {
  const [parent, key] = locate(holder, path);
  get(parent, key);
  return [parent, key];
}

/** @type {(holder: object, path: string) => [parent: any, key: string]} */
function locate(holder, path) {
  const keys = `document${path}`.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return [keys.slice(0, -1).reduce(get, holder), keys[keys.length - 1]];
}

// Reading and writing own properties only keeps a path such as /__proto__/x inside the document.

/** @type {(parent: any, key: string) => any} */
function get(parent, key) {
  if (Object.prototype.propertyIsEnumerable.call(parent ?? {}, key)) return parent[key];
  throw new Error(`A patch names "${key}", which does not exist.`);
}

/** @type {(parent: object, key: string, value: unknown) => void} */
function put(parent, key, value) {
  Object.defineProperty(parent, key, { value, writable: true, enumerable: true, configurable: true });
}
