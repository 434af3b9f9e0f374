/** @import { Branch, Tree } from "./tree.js" */
import { setText } from "../dom.js";

const HTML = "http://www.w3.org/1999/xhtml";
const MATHML = "http://www.w3.org/1998/Math/MathML";

/**
 * @param {Tree} tree
 * @param {string | null} [namespace] Of its parent.
 * @returns {ChildNode}
 */
export function draw(tree, namespace = HTML) {
  if (typeof tree === "string") return new Text(tree);
  if (tree.tag === "math") namespace = MATHML;
  const element = document.createElementNS(namespace, tree.marker ? "span" : tree.tag);
  if (tree.marker) element.append(tree.marker.draw());
  for (const [name, value] of Object.entries(tree.attributes ?? {})) element.setAttribute(name, value);
  if (tree.style) setStyle(element, tree.style);
  for (const child of tree.children) element.append(draw(child, namespace));
  return element;
}

/**
 * Turns the drawing of `before` into that of `after`, keeping every node that it can.
 * @param {ChildNode} target
 * @param {Tree} before
 * @param {Tree} after
 * @returns {ChildNode}
 */
export function redraw(target, before, after) {
  if (before === after) return target;
  if (typeof before === "string" && typeof after === "string") {
    setText(target, after);
  } else if (typeof before === "object" && typeof after === "object" && isSameElement(before, after)) {
    if (after.marker) return target;
    if (after.style !== before.style) setStyle(target, after.style ?? "");
    const nodes = [...target.childNodes];
    after.children.forEach((child, index) => {
      if (nodes[index]) redraw(nodes[index], before.children[index], child);
      else target.appendChild(draw(child, /** @type {Element} */ (target).namespaceURI));
    });
    for (const surplus of nodes.slice(after.children.length)) surplus.remove();
  } else {
    const replacement = draw(after, target.parentElement?.namespaceURI);
    target.replaceWith(replacement);
    return replacement;
  }
  return target;
}

/** @type {(element: Node, style: string) => void} The page's content security policy forbids the attribute. */
function setStyle(element, style) {
  /** @type {HTMLElement} */ (element).style.cssText = style;
}

/** @type {(one: Branch, other: Branch) => boolean} */
function isSameElement(one, other) {
  if (one.tag !== other.tag || one.marker !== other.marker) return false;
  return JSON.stringify(one.attributes) === JSON.stringify(other.attributes);
}
