/** @import { ContentPart } from "../client/types.js" */
/** @import { Page } from "./page.js" */
import { filePart } from "../client/index.js";
import { button, byId, el } from "./dom.js";
import { formatNumber, messageOf } from "./format.js";
import { Memory } from "./memory.js";
import { imageAllowed } from "./urls.js";

/** Base64 takes four characters for three bytes. */
const BASE64_GROWTH = 4 / 3;

/** The files that will go with the next message, added by button, paste or drop. */
export class Attachments {
  /** @type {ContentPart[]} */
  #parts = [];
  /** Resolves when every file that was added has been read. */
  read = Promise.resolve();
  #page;
  #draft;
  #draftCount;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    this.#draft = new Memory(page.client.threadId, "attachments");
    this.#draftCount = new Memory(page.client.threadId, "attachment count");
    const kept = this.#draft.read() ?? [];
    if (this.#draftCount.read() > kept.length)
      page.notify("Your files were too large to keep. Attach them again.");
    this.parts = kept;
    byId("attach").hidden = page.features.chat === false;
    if (!byId("attach").hidden) this.#listen();
  }

  get parts() {
    return this.#parts;
  }

  set parts(parts) {
    this.#parts = parts;
    this.#draft.write(parts.length ? parts : undefined);
    this.#draftCount.write(parts.length || undefined);
    byId("attachments").replaceChildren(...parts.map((part) => this.#chip(part)));
  }

  #listen() {
    /** @type {HTMLInputElement} */
    const picker = byId("file-picker");
    byId("attach").onclick = () => picker.click();
    picker.onchange = () => {
      this.#add([...(picker.files ?? [])]);
      picker.value = "";
    };
    byId("message").onpaste = (/** @type {ClipboardEvent} */ event) => {
      const { files = [], types = [] } = event.clipboardData ?? {};
      // Office programs put a picture of the copied text beside the text itself.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.#add([...files]);
    };
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      document.addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        byId("composer").classList.toggle("dropping", type === "dragover");
        if (type === "drop") this.#add([...event.dataTransfer.files]);
      });
    }
  }

  /** @param {File[]} files */
  #add(files) {
    this.#page.notify("");
    byId("message").focus();
    for (const file of files) {
      this.read = this.read
        .then(() => this.#addOne(file))
        .catch((error) => this.#page.notify(`${file.name} was not attached. ${messageOf(error)}`));
    }
  }

  /** @param {File} file */
  async #addOne(file) {
    const room = this.#page.config.bodyBytes / BASE64_GROWTH;
    if (this.#parts.reduce((sum, part) => sum + sizeOf(part), file.size) > room) {
      throw new Error(`The files of one message may have ${formatSize(room)} in all (Limits.body_bytes).`);
    }
    if (!file.size) throw new Error("It is empty.");
    const part = await filePart(file);
    this.parts = [...this.#parts, part];
  }

  /** @param {ContentPart} part */
  #chip(part) {
    const name = part.metadata?.filename ?? part.type;
    const src = `data:${part.source?.mimeType};base64,${part.source?.value}`;
    const remove = () => {
      this.parts = this.#parts.filter((each) => each !== part);
      byId("message").focus();
    };
    return el(
      "li",
      {},
      imageAllowed(src, []) ? el("img", { src, alt: "" }) : "",
      el("span", "name", name),
      el("span", "muted", formatSize(sizeOf(part))),
      Object.assign(button("×", remove, "quiet small"), { ariaLabel: `Remove ${name}` }),
    );
  }
}

/** @param {ContentPart} part */
const sizeOf = (part) => (part.source?.value.length ?? 0) / BASE64_GROWTH;

/** @param {number} bytes */
const formatSize = (bytes) =>
  bytes < 2 ** 20 ? `${Math.ceil(bytes / 2 ** 10)} kB` : `${formatNumber(bytes / 2 ** 20)} MB`;
