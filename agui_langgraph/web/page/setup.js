/** What the page learns from the server before it draws anything. */

/**
 * @typedef {object} Config The `Playground` settings, and the limits that the page acts on.
 * @property {string | null} title
 * @property {string[]} suggestions
 * @property {string[]} imageHosts
 * @property {boolean} hasComponents
 * @property {Record<string, string>} links
 * @property {boolean} isReplay
 * @property {number} bodyBytes The largest request that the server takes.
 * @property {string} onBusy What the server does with a message during a run.
 */

/**
 * @typedef {object} Features The `custom` part of /capabilities.
 * @property {boolean} [chat]
 * @property {string} [inputKey]
 * @property {Record<string, any>} [inputSchema]
 * @property {Record<string, any>} [contextSchema]
 * @property {Record<string, any>} [stateSchema]
 * @property {string[]} [sharedState]
 * @property {string[]} [readonlyState]
 * @property {boolean} [listsThreads]
 */

import { parseJson } from "../client/index.js";

/** @param {string} url */
export async function readJson(url) {
  const response = await fetch(url, { cache: "no-store" });
  if (!response.ok) throw new Error(`The server answered ${response.status} for ${url}.`);
  return parseJson(await response.text());
}
