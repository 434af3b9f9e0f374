/** @import { MarkdownView } from "../markdown/view.js" */
/** @import { Memory } from "../memory.js" */

/**
 * @typedef {object} Host What a component is given.
 * @property {HTMLElement} element Its own element, to fill.
 * @property {HTMLElement} children Holds its child components. It follows `element` unless moved.
 * @property {(action: string, value?: unknown) => void} act Answers an action that it offers.
 * @property {() => MarkdownView} markdown
 * @property {string[]} imageHosts
 * @property {Memory} memory Keeps a draft over a reload.
 * @property {AbortSignal} signal Aborted when the component goes.
 */

/** @typedef {{ status: string, canAct: boolean, answer?: { id: string, value?: unknown } }} Standing `answer` is what `act` last sent. */
/** @typedef {(props: Record<string, any>, now: Standing) => void} Update */
/** @typedef {(host: Host) => Update} Component */

/**
 * @typedef {object} Registration
 * @property {() => Promise<{ default: Component }>} load Called when the component is first needed.
 * @property {number} [height] Of its skeleton, in pixels.
 */

/** The components that the page can draw, by name. */
export class Registry {
  /** @type {Map<string, Registration & { isBuiltIn?: boolean, loading?: Promise<{ default: Component }> }>} */
  #entries = new Map();

  constructor() {
    const charts = () => import("./charts.js");
    this.register("card", { height: 88, load: () => import("./card.js") });
    this.register("text", { height: 24, load: () => import("./text.js") });
    this.register("table", { height: 132, load: () => import("./table.js") });
    this.register("line-chart", { height: 262, load: async () => ({ default: (await charts()).lineChart }) });
    this.register("bar-chart", { height: 262, load: async () => ({ default: (await charts()).barChart }) });
    this.register("form", { height: 180, load: () => import("./form.js") });
    this.register("button", { height: 34, load: () => import("./button.js") });
    this.register("agui.media", { height: 120, load: () => import("./media.js") });
    this.register("agui.data", { height: 120, load: () => import("./data.js") });
    for (const entry of this.#entries.values()) entry.isBuiltIn = true;
  }

  /** @type {(name: string, registration: Registration) => void} A later one takes the name over. */
  register(name, registration) {
    this.#entries.set(name, { ...registration });
  }

  /** @param {string} name */
  isBuiltIn(name) {
    return this.#entries.get(name)?.isBuiltIn === true;
  }

  /** @param {string} name */
  heightOf(name) {
    return this.#entries.get(name)?.height ?? 96;
  }

  /** @param {string} name */
  async load(name) {
    const entry = this.#entries.get(name);
    if (!entry) throw new Error("No component of this name is registered.");
    return (await (entry.loading ??= entry.load())).default;
  }
}
