/**
 * Places a graph's nodes in rows from top to bottom, by Sugiyama's method. It draws nothing.
 *
 * Nodes take the even rows. An edge gets a waypoint in every row that it crosses, so that it goes
 * around nodes, and its label has room in an odd row.
 */

/** @typedef {{ width: number, height: number }} Size */
/**
 * A node or a waypoint. `x` and `y` are its middle, and `pull` is how hard it draws its neighbours to itself.
 * @typedef {Size & { x: number, y: number, row: number, pull: number, above: Box[], below: Box[] }} Box
 */
/** @typedef {{ source: string, target: string, labelWidth: number }} Link */
/** @typedef {{ boxes: Box[], upward: boolean }} Route From the top down, both nodes included. */

export const [START, END] = ["__start__", "__end__"];
const [GAP_ACROSS, GAP_DOWN, LABEL_HEIGHT] = [16, 22, 14];
const SWEEPS = 8;

/**
 * @param {Map<string, Size>} sizes By node.
 * @param {Link[]} links None from a node to itself.
 */
export function layOut(sizes, links) {
  const rowOf = assignRows([...sizes.keys()], links);
  /** @type {Box[][]} */
  const rows = [];
  /** @type {(size: Size, row: number, pull?: number) => Box} */
  const addBox = (size, row, pull = 1) => {
    const box = { ...size, x: 0, y: 0, row, pull, above: [], below: [] };
    (rows[row] ??= []).push(box);
    return box;
  };
  const nodes = Object.create(null);
  for (const [id, size] of sizes) nodes[id] = addBox(size, 2 * Number(rowOf.get(id)));

  /** @type {Route[]} */
  const routes = links.map(({ source, target, labelWidth }) => {
    const upward = nodes[source].row > nodes[target].row;
    const [top, bottom] = upward ? [nodes[target], nodes[source]] : [nodes[source], nodes[target]];
    const labelRow = upward ? bottom.row - 1 : top.row + 1;
    const boxes = [top];
    for (let row = top.row + 1; row < bottom.row; row++) {
      const size = { width: row === labelRow ? labelWidth : 0, height: 0 };
      // The way forward stays straight, and loops bend around it.
      boxes.push(addBox(size, row, upward ? 0.01 : 1));
    }
    boxes.push(bottom);
    boxes.slice(1).forEach((box, index) => (box.above.push(boxes[index]), boxes[index].below.push(box)));
    return { boxes, upward };
  });

  const filled = rows.filter(Boolean);
  const size = { width: placeAcross(filled), height: placeDown(filled) };
  return { ...size, nodes: /** @type {Record<string, Box>} */ (nodes), routes };
}

/**
 * Each node goes below all that lead to it, but for the edges that close a loop.
 * @type {(ids: string[], links: Link[]) => Map<string, number>}
 */
function assignRows(ids, links) {
  /** @type {(id: string) => string[]} */
  const targetsOf = (id) => links.filter(({ source }) => source === id).map(({ target }) => target);
  /** @type {string[]} */
  const order = [];
  const seen = new Set([END]);
  /** @param {string} id */
  const visit = (id) => {
    if (seen.has(id)) return;
    seen.add(id);
    targetsOf(id).forEach(visit);
    order.unshift(id);
  };
  [START, ...ids].forEach(visit);
  const rowOf = new Map(order.map((id) => [id, id === START ? 0 : 1]));
  order.forEach((id, position) => {
    for (const target of targetsOf(id).filter((each) => order.indexOf(each) > position)) {
      rowOf.set(target, Math.max(Number(rowOf.get(target)), Number(rowOf.get(id)) + 1));
    }
  });
  return rowOf.set(END, Math.max(...rowOf.values()) + 1);
}

/**
 * Draws each box toward its neighbours, down the rows and up again, which also untangles edges.
 * @param {Box[][]} rows
 * @returns {number} The width.
 */
function placeAcross(rows) {
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const down = sweep % 2 === 0;
    for (const row of down ? rows : rows.toReversed()) {
      for (const box of row) {
        const neighbours = down ? box.above : box.below;
        const total = neighbours.reduce((sum, { pull }) => sum + pull, 0);
        if (total) box.x = neighbours.reduce((sum, { x, pull }) => sum + x * pull, 0) / total;
      }
      spread(row.sort((a, b) => a.x - b.x));
    }
  }
  const boxes = rows.flat();
  const left = Math.min(...boxes.map(({ x, width }) => x - width / 2));
  for (const box of boxes) box.x -= left;
  return Math.max(...boxes.map(({ x, width }) => x + width / 2));
}

/**
 * Moves overlapping boxes apart. Those that touch move as one group, to where its members want it on average.
 * @param {Box[]} row
 */
function spread(row) {
  /** @type {number[]} How far each box must be from the first. */
  const offsets = [];
  /** @type {{ first: number, x: number, pull: number }[]} */
  const groups = [];
  row.forEach(({ x, width, pull }, index) => {
    offsets[index] = index && offsets[index - 1] + (row[index - 1].width + width) / 2 + GAP_ACROSS;
    let group = { first: index, x: x - offsets[index], pull };
    while (groups.length && groups[groups.length - 1].x > group.x) {
      const [left] = groups.splice(-1);
      const total = left.pull + group.pull;
      group = { first: left.first, x: (left.x * left.pull + group.x * group.pull) / total, pull: total };
    }
    groups.push(group);
  });
  row.forEach(
    (box, index) => (box.x = Number(groups.findLast(({ first }) => first <= index)?.x) + offsets[index]),
  );
}

/**
 * @param {Box[][]} rows
 * @returns {number} The height.
 */
function placeDown(rows) {
  let top = 0;
  for (const row of rows) {
    const height = Math.max(...row.map((box) => box.height || (box.width && LABEL_HEIGHT)));
    for (const box of row) box.y = top + height / 2;
    // A waypoint spans its row, so that its edge runs straight past the nodes beside it.
    for (const box of row.filter((each) => !each.height)) box.height = height;
    top += height + GAP_DOWN;
  }
  return top - GAP_DOWN;
}
