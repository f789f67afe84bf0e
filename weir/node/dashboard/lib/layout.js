// Lays out a graph without cycles from left to right, after Sugiyama: boxes get columns, a long edge gets a waypoint in
// each column that it crosses, columns are sorted to spare crossings, and boxes move to the height of their neighbours.
import { highest, sum } from "./lists.js";

/**
 * @typedef {{x: number, y: number}} Place
 * @typedef {{column: number, height: number, y: number, before: Cell[], after: Cell[]}} Cell A box or a waypoint; `y`
 *   is its middle.
 * @typedef {{from: number, to: number}} Edge Indexes of boxes, with `from` the lower.
 */

export const boxWidth = 272;
const columnGap = 84;
const rowGap = 24;
const margin = 24;
const portGap = 26;
const sweeps = 8;

/** As far left as its inputs allow; but a source stands just before its first reader. @param {number} boxes @param {Edge[]} edges */
function assignColumns(boxes, edges) {
  const columns = Array.from({ length: boxes }, () => 0);
  for (const { from, to } of edges.toSorted((a, b) => a.to - b.to)) {
    columns[to] = Math.max(columns[to], columns[from] + 1);
  }
  return columns.map((column, box) => {
    const readers = edges.filter((edge) => edge.from === box).map((edge) => columns[edge.to]);
    return column === 0 && readers.length > 0 ? Math.min(...readers) - 1 : column;
  });
}

/** @param {Cell} cell @param {Cell[]} neighbours */
const pull = (cell, neighbours) => (neighbours.length > 0 ? sum(neighbours, ({ y }) => y) / neighbours.length : cell.y);

/**
 * Puts the cells as near to their wishes as they get in this order without overlap. Those that would overlap are
 * pooled, and move as one to the mean of their wishes.
 * @param {Cell[]} column @param {(cell: Cell) => number} wish
 */
function settle(column, wish) {
  /** @type {{total: number, members: {cell: Cell, offset: number}[]}[]} */
  const pools = [];
  /** @param {(typeof pools)[number]} pool */
  const shift = (pool) => pool.total / pool.members.length;
  let top = 0;
  for (const cell of column) {
    const offset = top + cell.height / 2;
    top += cell.height + rowGap;
    let pool = { total: wish(cell) - offset, members: [{ cell, offset }] };
    for (let above = pools.at(-1); above && shift(above) > shift(pool); above = pools.at(-1)) {
      pool = { total: above.total + pool.total, members: [...above.members, ...pool.members] };
      pools.pop();
    }
    pools.push(pool);
  }
  for (const pool of pools) for (const { cell, offset } of pool.members) cell.y = shift(pool) + offset;
}

/** @param {Cell[][]} columns */
function arrange(columns) {
  for (const column of columns) settle(column, () => 0);
  for (let sweep = 0; sweep <= sweeps; sweep++) {
    const isForward = sweep % 2 === 0;
    /** @param {Cell} cell */
    const wish = (cell) => pull(cell, isForward ? cell.before : cell.after);
    for (const column of isForward ? columns : columns.toReversed()) {
      column.sort((a, b) => wish(a) - wish(b));
      settle(column, wish);
    }
  }
  for (let sweep = 0; sweep < sweeps; sweep++) {
    for (const column of columns) settle(column, (cell) => pull(cell, [...cell.before, ...cell.after]));
  }
}

/**
 * Spreads the edges on one side of a box, in the order of the cells that they lead to.
 * @param {Cell[][]} routes @param {(route: Cell[]) => Cell[]} ends The box, and the cell next to it.
 */
function ports(routes, ends) {
  return routes.map((route) => {
    const [box] = ends(route);
    const side = routes.filter((other) => ends(other)[0] === box).sort((a, b) => ends(a)[1].y - ends(b)[1].y);
    return box.y + (side.indexOf(route) - (side.length - 1) / 2) * Math.min(portGap, box.height / (side.length + 1));
  });
}

/**
 * @param {number[]} heights Of the boxes.
 * @param {Edge[]} edges
 * @returns {{width: number, height: number, boxes: Place[], routes: Place[][]}} Each box's top left corner, and each
 *   edge's points: it bends from the first to the second, runs level to the third, and so on.
 */
export function layOut(heights, edges) {
  /** @type {Cell[][]} */
  const columns = [];
  /** @param {number} column @param {number} height @returns {Cell} */
  const addCell = (column, height) => {
    const cell = { column, height, y: 0, before: [], after: [] };
    (columns[column] ??= []).push(cell);
    return cell;
  };
  const boxes = assignColumns(heights.length, edges).map((column, box) => addCell(column, heights[box]));
  const routes = edges.map(({ from, to }) => {
    const route = [boxes[from]];
    for (let column = boxes[from].column + 1; column < boxes[to].column; column++) route.push(addCell(column, 0));
    route.push(boxes[to]);
    route.slice(1).forEach((cell, index) => {
      cell.before.push(route[index]);
      route[index].after.push(cell);
    });
    return route;
  });
  arrange(columns);

  const cells = columns.flat();
  const top = cells.reduce((least, cell) => Math.min(least, cell.y - cell.height / 2), Infinity);
  for (const cell of cells) cell.y += margin - top;
  /** @param {Cell} cell */
  const left = (cell) => margin + cell.column * (boxWidth + columnGap);
  const starts = ports(routes, (route) => route);
  const ends = ports(routes, (route) => route.slice(-2).reverse());
  return {
    width: highest(cells, left) + boxWidth + margin,
    height: highest(cells, (cell) => cell.y + cell.height / 2) + margin,
    boxes: boxes.map((box) => ({ x: left(box), y: box.y - box.height / 2 })),
    routes: routes.map((route, index) => [
      { x: left(route[0]) + boxWidth, y: starts[index] },
      ...route.slice(1, -1).flatMap((cell) => [0, boxWidth].map((dx) => ({ x: left(cell) + dx, y: cell.y }))),
      { x: left(route[route.length - 1]), y: ends[index] },
    ]),
  };
}
