/** @import { AguiEvent } from "../../client/types.js" */
/** @import { Outline, OutlineNode } from "./drawing.js" */

/** Which nodes of the outline one run has been through, worked out from its events. */
export class Visits {
  /** @type {Map<OutlineNode, number>} */
  counts = new Map();
  /** @type {Map<string, { node: OutlineNode, agentRunId: string }>} */
  #steps = new Map();
  /** @type {Map<string, Outline[]>} The subgraphs that each nested agent may be. The root's id is empty. */
  #outlines;

  /** @param {Outline} outline */
  constructor(outline) {
    this.#outlines = new Map([["", [outline]]]);
  }

  get running() {
    return new Set([...this.#steps.values()].map(({ node }) => node));
  }

  /** @param {AguiEvent} event */
  apply({ type, name, stepName, subagentRunId = "", parentSubagentRunId = "" }) {
    if (type === "STEP_STARTED") this.#startStep(subagentRunId, stepName);
    else if (type === "STEP_FINISHED") this.#steps.delete(`${subagentRunId}/${stepName}`);
    else if (type === "SUBAGENT_STARTED")
      this.#outlines.set(subagentRunId, this.#candidates(parentSubagentRunId, name));
  }

  /** @type {(agentRunId: string, name: string) => void} */
  #startStep(agentRunId, name) {
    const key = `${agentRunId}/${name}`;
    const nodes = this.#outlines.get(agentRunId)?.flatMap((outline) => outline.nodes);
    const node = nodes?.find(({ id }) => id === name);
    // A reconnection may tell of a step again.
    if (!node || this.#steps.has(key)) return;
    this.#steps.set(key, { node, agentRunId });
    this.counts.set(node, (this.counts.get(node) ?? 0) + 1);
  }

  /**
   * No event says which node started a nested agent. It is one that is running, and its name decides
   * between several.
   * @type {(parentRunId: string, name: string) => Outline[]}
   */
  #candidates(parentRunId, name) {
    const nodes = [...this.#steps.values()].flatMap(({ node, agentRunId }) =>
      agentRunId === parentRunId ? node : [],
    );
    const named = nodes.filter(({ id, subgraph }) => id === name || subgraph?.name === name);
    return (named.length ? named : nodes).flatMap(({ subgraph }) => subgraph ?? []);
  }
}
