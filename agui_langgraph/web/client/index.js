export { Client } from "./client.js";
export { resumableFetch } from "./fetch.js";
export { Journal } from "./journal.js";
export { Refusal } from "./server.js";
export { Thread } from "./thread.js";
