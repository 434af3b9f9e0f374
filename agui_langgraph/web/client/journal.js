/** @typedef {import("./recorder.js").Arrival} Arrival */
export { Recorder as Journal } from "./recorder.js";
