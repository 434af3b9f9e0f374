/** @import { Tree } from "./inline.js" */
import { setText } from "../dom.js";

/**
 * @param {Tree} tree
 * @returns {ChildNode}
 */
export function draw(tree) {
  if (typeof tree === "string") return new Text(tree);
  const element = document.createElement(tree.tag);
  for (const [name, value] of Object.entries(tree.attributes ?? {})) element.setAttribute(name, value);
  for (const child of tree.children) element.append(draw(child));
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
  } else if (typeof before === "object" && typeof after === "object" && shell(before) === shell(after)) {
    const nodes = [...target.childNodes];
    after.children.forEach((child, index) => {
      if (nodes[index]) redraw(nodes[index], before.children[index], child);
      else target.appendChild(draw(child));
    });
    for (const surplus of nodes.slice(after.children.length)) surplus.remove();
  } else {
    const replacement = draw(after);
    target.replaceWith(replacement);
    return replacement;
  }
  return target;
}

/** @param {Exclude<Tree, string>} tree */
const shell = ({ tag, attributes }) => (attributes ? tag + Object.values(attributes) : tag);
