import { el, setText } from "../dom.js";
import { asText } from "../format.js";

/** @type {import("./registry.js").Component} */
export default function button({ element, act }) {
  const control = el("button", { type: "button" });
  element.append(control);
  return ({ label, action, value }, { canAct }) => {
    setText(control, asText(label));
    // Not `disabled`, which would drop the focus.
    control.ariaDisabled = String(!(canAct && action));
    control.onclick = () => canAct && action && act(action, value);
  };
}
