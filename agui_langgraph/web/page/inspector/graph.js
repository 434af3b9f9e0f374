/** @import { Outline, OutlineNode } from "../graph/drawing.js" */
/** @import { Page } from "../page.js" */
import { stringifyJson } from "../../client/index.js";
import { byId, setText, svg } from "../dom.js";
import { counted, messageOf } from "../format.js";
import { drawGraph } from "../graph/drawing.js";
import { Visits } from "../graph/visits.js";
import { readJson } from "../setup.js";

const MARGIN = 14;
/** A wider drawing scrolls, since its names would be too small to read. */
const MIN_SCALE = 0.7;

/** The drawing of the graph, with the nodes of the latest run marked and the running ones lit. */
export class GraphView {
  /** @type {HTMLElement} */
  #frame = byId("graph-drawing");
  #page;
  /** @type {Outline | undefined} */
  #outline;
  /** @type {Map<OutlineNode, SVGElement>} */
  #elements = new Map();
  /** @type {Map<OutlineNode, boolean>} Subgraphs that the user has opened or closed. */
  #toggled = new Map();
  /** @type {Page["recorder"]["runs"][number] | undefined | null} The run that is drawn. Null until the view is opened. */
  #run = null;
  /** @type {{ visits: Visits, scanned: number } | undefined} */
  #progress;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
  }

  update() {
    const latest = this.#page.recorder.runs.at(-1);
    if (latest !== this.#run) {
      this.#run = latest;
      this.#progress = undefined;
      void this.#load();
    }
    if (!this.#outline) return;
    const visits = this.#visitsSoFar(this.#outline);
    const lit = this.#page.client.thread.running ? visits.running : new Set();
    for (const [node, element] of this.#elements) {
      const count = visits.counts.get(node) ?? 0;
      const standing = lit.has(node) ? ", running" : count ? `, ran ${counted(count, "time")}` : "";
      if (lit.has(node) && !element.classList.contains("running"))
        element.scrollIntoView({ block: "nearest" });
      element.classList.toggle("running", lit.has(node));
      element.classList.toggle("visited", count > 0);
      element.ariaLabel = node.id + standing;
      setText(/** @type {Element} */ (element.lastChild), count > 1 ? `×${count}` : "");
    }
  }

  /** Asked again for each run, since a server that reloads its code may have another graph by then. */
  async #load() {
    const found = await readJson("graph.json").catch((error) => ({ problem: messageOf(error) }));
    setText(byId("graph-problem"), found.problem ?? "");
    if (found.problem || stringifyJson(found) === stringifyJson(this.#outline)) return;
    this.#outline = found;
    this.#progress = undefined;
    this.#draw(found);
  }

  /** @param {Outline} outline */
  #visitsSoFar(outline) {
    const arrivals = this.#run?.arrivals ?? [];
    this.#progress ??= { visits: new Visits(outline), scanned: 0 };
    for (const { event } of arrivals.slice(this.#progress.scanned)) this.#progress.visits.apply(event);
    this.#progress.scanned = arrivals.length;
    return this.#progress.visits;
  }

  /** @param {Outline} outline */
  #draw(outline) {
    /** @param {boolean} openByDefault */
    const attempt = (openByDefault) => {
      this.#elements.clear();
      return drawGraph(outline, (node) => this.#toggled.get(node) ?? openByDefault, this.#elements);
    };
    let picture = attempt(true);
    if (picture.width * MIN_SCALE > this.#frame.clientWidth) picture = attempt(false);
    const [width, height] = [picture.width + 2 * MARGIN, picture.height + 2 * MARGIN];
    const viewBox = `${-MARGIN} ${-MARGIN} ${width} ${height}`;
    const drawing = svg("svg", { class: "drawing", viewBox, role: "group" }, picture.element);
    Object.assign(drawing.style, { maxWidth: `${width}px`, minWidth: `${width * MIN_SCALE}px` });
    drawing.ariaLabel = `Edges: ${outline.edges.map(({ source, target }) => `${source} to ${target}`).join(", ")}`;
    this.#frame.replaceChildren(drawing);
    for (const [node, element] of this.#elements)
      if (node.subgraph) this.#toggleOnUse(outline, node, element);
    this.update();
  }

  /** @type {(outline: Outline, node: OutlineNode, element: SVGElement) => void} */
  #toggleOnUse(outline, node, element) {
    const toggle = () => {
      for (const [each, { ariaExpanded }] of this.#elements) this.#toggled.set(each, ariaExpanded === "true");
      this.#toggled.set(node, !this.#toggled.get(node));
      this.#draw(outline);
      this.#elements.get(node)?.focus();
    };
    element.onclick = toggle;
    element.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      toggle();
    };
  }
}
