/** Small helpers for building the page. None of them parses HTML. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} [properties] Or just a class name.
 * @param {...(Node | string)} children
 */
export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...children);
  return element;
}

/** @type {(label: string, onclick: () => void, className?: string) => HTMLButtonElement} */
export const button = (label, onclick, className = "") =>
  el("button", { type: "button", className, onclick }, label);

/** @type {(tag: string, attributes?: Record<string, string | number>, ...children: (Node | string)[]) => SVGElement} */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @type {(id: string) => any} */
export const byId = (id) => document.getElementById(id);

/**
 * Writes only what differs, which keeps a selection alive while text is appended.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  const current = node instanceof Text ? node : node.firstChild;
  if (!(current instanceof Text) || !text) node.textContent = text;
  else if (!text.startsWith(current.data)) current.data = text;
  else if (text.length > current.length) current.appendData(text.slice(current.length));
}

/**
 * Gives `parent` these children. Those already in order stay put, and so keep focus and scroll.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let cursor = parent.firstElementChild;
  for (const child of children) {
    if (child === cursor) cursor = child.nextElementSibling;
    else parent.insertBefore(child, cursor);
  }
}

/**
 * Enter submits the input's form, and Shift+Enter starts a line.
 * @param {HTMLTextAreaElement} input
 */
export function submitOnEnter(input) {
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
    event.preventDefault();
    input.form?.requestSubmit();
  });
}

/**
 * Escape in the form then leaves the run alone, since the page stops it only for a key that nobody has used.
 * @type {(form: HTMLFormElement, close: () => void) => void}
 */
export function closeOnEscape(form, close) {
  form.onkeydown = (event) => {
    if (event.key !== "Escape" || isComposing(event)) return;
    event.preventDefault();
    close();
  };
}

/**
 * Whether the key is meant for an input method. Safari ends the composition first, and leaves
 * only this key code to tell.
 * @param {KeyboardEvent} event
 */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** @type {(name: string, data: BlobPart) => void} */
export function download(name, data) {
  const href = URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Keeps a view for each key for as long as every pass asks for it.
 * @template {{ dispose?: () => void, [member: string]: any }} View
 */
export class ViewCache {
  /** @type {Map<string, View>} */
  #previous = new Map();
  /** @type {Map<string, View>} */
  #current = new Map();

  /** @type {(key: string, create: () => View) => View} */
  get(key, create) {
    const view = this.#current.get(key) ?? this.#previous.get(key) ?? create();
    this.#current.set(key, view);
    return view;
  }

  /** Ends a pass. */
  sweep() {
    for (const [key, view] of this.#previous) if (!this.#current.has(key)) view.dispose?.();
    this.#previous = this.#current;
    this.#current = new Map();
  }
}
