export { filePart } from "./attachments.js";
export { Client } from "./client.js";
export { resumableFetch } from "./fetch.js";
export { ExactNumber, parseJson, stringifyJson } from "./json.js";
export { Recorder } from "./recorder.js";
export { ClientError, Refusal } from "./server.js";
export * from "./types.js";
export { agentOf } from "./work.js";

/** @typedef {import("./client.js").ClientOptions} ClientOptions */
/** @typedef {import("./client.js").RunOptions} RunOptions */
/** @typedef {import("./client.js").SendOptions} SendOptions */
