/** @import { Lane } from "../client/types.js" */
import { el, setText } from "./dom.js";

const HUES = [275, 185, 55, 345, 145, 240, 25, 310];
/** @type {Map<string, number>} In order of appearance, so that neighbours differ. */
const hueByAgent = new Map();

/** One agent's heading, and the place for what it makes. */
export class LaneView {
  #status = el("span", "status");
  entries = el("div", "stack");

  /** @param {string} agentId */
  constructor(agentId) {
    const avatar = el("span", { className: "avatar", ariaHidden: "true" }, [...agentId][0] ?? "");
    const header = el("header", {}, avatar, el("h2", {}, agentId), this.#status);
    this.element = el("div", { className: "lane", role: "group", ariaLabel: agentId }, header, this.entries);
    this.element.dataset.agent = agentId;
    if (!hueByAgent.has(agentId)) hueByAgent.set(agentId, HUES[hueByAgent.size % HUES.length]);
    this.element.style.setProperty("--hue", String(hueByAgent.get(agentId)));
  }

  /** @param {Lane} lane */
  update(lane) {
    this.element.classList.toggle("working", lane.working);
    setText(this.#status, lane.working ? (lane.phase ?? doing(lane)) : "");
  }
}

/** @param {Lane} lane */
function doing({ entries }) {
  const last = entries.at(-1);
  const calls = (last?.children ?? []).flatMap(({ call, result }) => (call && !result ? call : []));
  if (calls.length) return `Calling ${calls.length > 1 ? `${calls.length} tools` : calls[0].function.name}`;
  if (last?.kind === "reasoning" && last.streaming) return "Thinking";
  return entries.some(({ streaming }) => streaming) ? "Writing" : "Working";
}
