/** One value that this tab keeps over a reload, such as a draft. It goes when the tab is closed. */
export class Memory {
  #key;

  /** @param {...string} names */
  constructor(...names) {
    // With the path, because several graphs may be served from one origin.
    this.#key = JSON.stringify(["agui-langgraph", "v1", location.pathname, ...names]);
  }

  /** @returns {any} Undefined if nothing is kept. */
  read() {
    const kept = tabStorage()?.getItem(this.#key);
    return kept ? JSON.parse(kept) : undefined;
  }

  /** @param {unknown} value Undefined forgets it. */
  write(value) {
    tabStorage()?.removeItem(this.#key);
    try {
      if (value !== undefined) tabStorage()?.setItem(this.#key, JSON.stringify(value));
    } catch {
      // Too large to keep. It is still on the page.
    }
  }
}

/** Undefined where the user has switched storage off. */
export function tabStorage() {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
}
