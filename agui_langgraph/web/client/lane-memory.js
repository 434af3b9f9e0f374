/** @import { Work } from "./work.js" */

/** @typedef {Pick<Storage, "getItem" | "setItem" | "removeItem">} LaneStorage */

/** A thread's history does not say who worked at the same time, so the browser remembers it. */
export class LaneMemory {
  #storage;
  #work;
  #keys;

  /**
   * @param {LaneStorage | undefined} storage
   * @param {string} threadId
   * @param {Work} work
   */
  constructor(storage, threadId, work) {
    this.#storage = storage;
    this.#work = work;
    this.#keys = {
      waves: `agui-langgraph:waves:v1:${threadId}`,
      copies: `agui-langgraph:copies:v1:${threadId}`,
    };
    this.#forEachMap((name, key) => (work[name] = new Map(JSON.parse(storage?.getItem(key) ?? "[]"))));
  }

  save() {
    this.#forEachMap((name, key) => {
      if (this.#work[name].size) this.#storage?.setItem(key, JSON.stringify([...this.#work[name]]));
    });
  }

  forget() {
    this.#forEachMap((_, key) => this.#storage?.removeItem(key));
  }

  /** @param {(name: "waves" | "copies", key: string) => void} use */
  #forEachMap(use) {
    try {
      use("waves", this.#keys.waves);
      use("copies", this.#keys.copies);
    } catch {
      // The storage is full. After a reload, lanes are then one under another.
    }
  }
}
