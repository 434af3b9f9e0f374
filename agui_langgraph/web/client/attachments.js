/** @import { ContentPart } from "./types.js" */

/** Bytes per call of `String.fromCharCode`, which takes only so many arguments. */
const CHUNK = 0x8000;

/**
 * A file as a part of a user message, with its bytes inline.
 * @param {Blob & { name?: string }} file
 * @returns {Promise<ContentPart>}
 */
export async function filePart(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  let binary = "";
  for (let start = 0; start < bytes.length; start += CHUNK) {
    binary += String.fromCharCode(...bytes.subarray(start, start + CHUNK));
  }
  // Browsers know no type for many text files, such as .md and .py.
  const mimeType = file.type || (isText(bytes) ? "text/plain" : "application/octet-stream");
  return {
    type: /^(image|audio|video)\//.exec(mimeType)?.[1] ?? "document",
    source: { type: "data", value: btoa(binary), mimeType },
    ...(file.name && { metadata: { filename: file.name } }),
  };
}

/** @param {Uint8Array} bytes */
function isText(bytes) {
  return !/[\0\uFFFD]/.test(new TextDecoder().decode(bytes));
}
