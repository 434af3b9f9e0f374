/** What the parser makes and `draw.js` draws. Model text is only ever in strings and attribute values. */

/**
 * @typedef {object} Marker Something to draw in the text, such as the number of a citation.
 * @property {number} offset Into the source, in UTF-16 units. It goes after the text that ends there.
 * @property {() => Node} draw
 */

/** @typedef {{ tag: string, attributes?: Record<string, string>, style?: string, children: Tree[], marker?: Marker }} Branch */
/** @typedef {string | Branch} Tree */

/** @type {(tag: string, children?: Tree[], attributes?: Record<string, string>) => Branch} */
export const node = (tag, children = [], attributes) => ({ tag, children, attributes });

/** @type {(marker: Marker) => Branch} */
export const markerNode = (marker) => ({ tag: "marker", children: [], marker });

/** @type {(tree: Tree) => string} */
export const plainText = (tree) =>
  typeof tree === "string" ? tree : (tree.attributes?.alt ?? tree.children.map(plainText).join(""));

/** @type {(trees: Tree[], tree: Tree) => void} Joins text to the text before it. */
export function append(trees, tree) {
  const last = trees.length - 1;
  if (typeof tree === "string" && typeof trees[last] === "string") trees[last] += tree;
  else if (tree) trees.push(tree);
}
