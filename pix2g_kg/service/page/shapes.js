// The outline of each kind of node, as rings of [x, y] in the graph's metres.

import { sources, targets } from "./graph.js";
import { origin, turned } from "./viewport.js";

const ASSUMED_THICKNESS = 0.15;
const TREAD = 0.28;

export const ringsOf = (wkt = "") =>
  [...wkt.matchAll(/\(([^()]+)\)/g)].map((ring) => ring[1].split(",").map((xy) => xy.trim().split(" ").map(Number)));

export const pathOf = (rings, closed = true) =>
  rings
    .map((ring) => `M${ring.map(([x, y]) => `${(x - origin[0]).toFixed(3)} ${(y - origin[1]).toFixed(3)}`).join("L")}`)
    .map((path) => (closed ? `${path}Z` : path))
    .join("");

export const pairs = (points) => points.slice(1).map((end, index) => [points[index], end]);

const placed = ({ x, y, yaw = 0 }, points) => points.map((point) => turned(point, yaw)).map(([a, b]) => [x + a, y + b]);

export const rectangle = (pose, length, width) =>
  placed(
    pose,
    [
      [-1, -1],
      [1, -1],
      [1, 1],
      [-1, 1],
    ].map(([a, b]) => [(a * length) / 2, (b * width) / 2]),
  );

function segment([x0, y0], [x1, y1]) {
  return {
    x: (x0 + x1) / 2,
    y: (y0 + y1) / 2,
    yaw: Math.atan2(y1 - y0, x1 - x0),
    length: Math.hypot(x1 - x0, y1 - y0),
  };
}

const axisOf = (wall) => segment(...ringsOf(wall.axis)[0]);

/** A door or window, squared up with the wall that it sits in. */
function seat(opening) {
  const [wall] = sources(opening.uid, "HOSTS");
  if (!wall) return { ...opening, depth: ASSUMED_THICKNESS };
  return nearestOnWall(wall, [opening.x, opening.y]);
}

/** What is left of a wall between its doors and windows. */
function wallPieces(wall) {
  const axis = axisOf(wall);
  // Axes end on each other's centre lines, so a little more fills the corner.
  const half = (axis.length + Math.min(wall.thickness, 0.2)) / 2;
  const gaps = targets(wall.uid, "HOSTS").map(({ x, y, width }) => {
    const [middle] = turned([x - axis.x, y - axis.y], -axis.yaw);
    return [middle - width / 2, middle + width / 2];
  });
  const pieces = [];
  let from = -half;
  for (const [start, end] of [...gaps.sort(([a], [b]) => a - b), [half, half]]) {
    if (start > from)
      pieces.push([
        [from, -1],
        [start, -1],
        [start, 1],
        [from, 1],
      ]);
    from = Math.max(from, end);
  }
  return pieces.map((corners) =>
    placed(
      axis,
      corners.map(([along, side]) => [along, (side * wall.thickness) / 2]),
    ),
  );
}

export const arrow = (pose) =>
  placed(pose, [
    [0.3, 0],
    [-0.21, 0.21],
    [-0.09, 0],
    [-0.21, -0.21],
  ]);

export function outlineOf(node) {
  if (node.footprint) return ringsOf(node.footprint);
  if (node.label === "Place") return [arrow(node)];
  if (node.label === "Object") return [rectangle(node, node.size_x, node.size_y)];
  if (node.label === "Wall") return wallPieces(node);
  if (node.label === "Door" || node.label === "Window") {
    const pose = seat(node);
    return [rectangle(pose, node.width, pose.depth + 0.03)];
  }
  return ["Scene", "Robot"].includes(node.label) ? [rectangle(node, 0.6, 0.6)] : [];
}

/** The treads of a stair, or the cross of a lift. */
export function linesOf(node) {
  if (node.label !== "Stair") return [];
  if (node.type === "elevator") {
    const [ring] = ringsOf(node.footprint);
    return ring?.length === 5
      ? [
          [ring[0], ring[2]],
          [ring[1], ring[3]],
        ]
      : [];
  }
  const [path = []] = ringsOf(node.path);
  return pairs(path).flatMap(([start, end]) => {
    if (Math.abs(end[2] - start[2]) < 0.1) return [];
    const run = segment(start, end);
    const count = Math.max(Math.round(run.length / TREAD), 1);
    return Array.from({ length: count }, (_, step) => ((step + 0.5) / count - 0.5) * run.length).map((along) =>
      placed(run, [
        [along, -node.width / 2],
        [along, node.width / 2],
      ]),
    );
  });
}

/** The stretch of the horizontal line through a point that lies inside the rings, as [left, right]. */
export function spanThrough(rings, [x, y]) {
  const span = [-Infinity, Infinity];
  for (const [[x0, y0], [x1, y1]] of rings.flatMap(pairs)) {
    if (y0 > y === y1 > y) continue;
    const crossing = x0 + ((y - y0) / (y1 - y0)) * (x1 - x0);
    if (crossing < x) span[0] = Math.max(span[0], crossing);
    else span[1] = Math.min(span[1], crossing);
  }
  return span;
}

/** The direction, within 45 degrees of the x axis, that these lines mostly run along or across. */
export function mainDirection(lines) {
  // At four times their angles, lines at right angles point the same way.
  const runs = lines.map((line) => segment(...line));
  const sum = (part) => runs.reduce((total, { yaw, length }) => total + length ** 2 * part(4 * yaw), 0);
  return Math.atan2(sum(Math.sin), sum(Math.cos)) / 4;
}

/** The spot on a line that is nearest to a point, with the line's `yaw` and the `distance`. */
export function nearestOn(ends, [x, y]) {
  const line = segment(...ends);
  const [along] = turned([x - line.x, y - line.y], -line.yaw);
  const [spot] = placed(line, [[Math.min(Math.max(along, -line.length / 2), line.length / 2), 0]]);
  return { x: spot[0], y: spot[1], yaw: line.yaw, distance: Math.hypot(spot[0] - x, spot[1] - y) };
}

export const nearestOnWall = (wall, point) => ({ ...nearestOn(ringsOf(wall.axis)[0], point), depth: wall.thickness });
