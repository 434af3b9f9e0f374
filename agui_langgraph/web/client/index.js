export { filePart } from "./attachments.js";
export { Client } from "./client.js";
export { resumableFetch } from "./fetch.js";
export { ExactNumber, parseJson, stringifyJson } from "./json.js";
export { Recorder, Recorder as Journal } from "./recorder.js";
export { Refusal } from "./server.js";
export { Thread } from "./thread.js";
export { agentOf } from "./work.js";
