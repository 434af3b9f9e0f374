import { button } from "./dom.js";

const CONFIRMATION_MS = 1500;

/** @type {(read: () => string, label?: string) => HTMLButtonElement} */
export function copyButton(read, label = "Copy") {
  const control = button(label, copy, "quiet small copy");
  async function copy() {
    try {
      await navigator.clipboard.writeText(read());
      control.textContent = "Copied";
    } catch {
      // Browsers give the clipboard only to pages on HTTPS or on the user's own machine.
      control.textContent = "The browser refused to copy";
    }
    setTimeout(() => (control.textContent = label), CONFIRMATION_MS);
  }
  return control;
}

/**
 * Shows a Copy button on the code block under the pointer. It is one button that moves, since the
 * Markdown renderer owns everything inside a block.
 * @param {HTMLElement} container
 */
export function offerCodeCopy(container) {
  /** @type {Element | null} */
  let block = null;
  const control = Object.assign(
    copyButton(() => block?.textContent ?? "", "Copy code"),
    { id: "copy-code", hidden: true },
  );
  container.after(control);
  /** @param {Event} event */
  const follow = ({ target }) => {
    block = /** @type {Element} */ (target).closest(".markdown pre");
    control.hidden = !block;
    if (!block || !control.offsetParent) return;
    const [around, { top, right }] = [
      control.offsetParent.getBoundingClientRect(),
      block.getBoundingClientRect(),
    ];
    Object.assign(control.style, { top: `${top - around.top}px`, right: `${around.right - right}px` });
  };
  container.addEventListener("pointerover", follow);
  container.addEventListener("focusin", follow);
}
