// The outline of each kind of node, as rings of [x, y] in the graph's metres.

import { sources } from "./graph.js";
import { origin } from "./viewport.js";

const ASSUMED_THICKNESS = 0.15;
const TREAD = 0.28;

export const ringsOf = (wkt = "") =>
  [...wkt.matchAll(/\(([^()]+)\)/g)].map((ring) => ring[1].split(",").map((xy) => xy.trim().split(" ").map(Number)));

export const pathOf = (rings, closed = true) =>
  rings
    .map((ring) => `M${ring.map(([x, y]) => `${(x - origin[0]).toFixed(3)} ${(y - origin[1]).toFixed(3)}`).join("L")}`)
    .map((path) => (closed ? `${path}Z` : path))
    .join("");

const placed = ({ x, y, yaw = 0 }, points) =>
  points.map(([a, b]) => [x + a * Math.cos(yaw) - b * Math.sin(yaw), y + a * Math.sin(yaw) + b * Math.cos(yaw)]);

const rectangle = (pose, length, width) =>
  placed(pose, [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([a, b]) => [(a * length) / 2, (b * width) / 2]));

function segment([x0, y0], [x1, y1]) {
  return { x: (x0 + x1) / 2, y: (y0 + y1) / 2, yaw: Math.atan2(y1 - y0, x1 - x0), length: Math.hypot(x1 - x0, y1 - y0) };
}

const axisOf = (wall) => segment(...ringsOf(wall.axis)[0]);

/** A door or window, squared up with the wall that it sits in. */
function seat(opening) {
  const [wall] = sources(opening.uid, "HOSTS");
  if (!wall) return { ...opening, depth: ASSUMED_THICKNESS };
  const axis = axisOf(wall);
  const along = (opening.x - axis.x) * Math.cos(axis.yaw) + (opening.y - axis.y) * Math.sin(axis.yaw);
  const [[x, y]] = placed(axis, [[along, 0]]);
  return { x, y, yaw: axis.yaw, depth: wall.thickness };
}

export function outlineOf(node) {
  if (node.footprint) return ringsOf(node.footprint);
  if (node.label === "Object") return [rectangle(node, node.size_x, node.size_y)];
  if (node.label === "Wall") {
    const axis = axisOf(node);
    // Axes end on each other's centre lines, so a little more fills the corner.
    return [rectangle(axis, axis.length + Math.min(node.thickness, 0.2), node.thickness)];
  }
  if (node.label === "Door" || node.label === "Window") {
    const pose = seat(node);
    return [rectangle(pose, node.width, pose.depth + 0.03)];
  }
  return ["Scene", "Robot"].includes(node.label) ? [rectangle(node, 0.6, 0.6)] : [];
}

/** Which way a door swings is not measured, so it is drawn as a leaf across its gap. */
export function linesOf(node) {
  if (node.label === "Door" && node.type === "door") return [rectangle(seat(node), node.width, 0.04)];
  if (node.label !== "Stair") return [];
  const [path = []] = ringsOf(node.path);
  return path.slice(1).flatMap((end, index) => {
    if (Math.abs(end[2] - path[index][2]) < 0.1) return [];
    const run = segment(path[index], end);
    const count = Math.max(Math.round(run.length / TREAD), 1);
    return Array.from({ length: count }, (_, step) => ((step + 0.5) / count - 0.5) * run.length).map((along) =>
      placed(run, [[along, -node.width / 2], [along, node.width / 2]]),
    );
  });
}

/** The stretch of the horizontal line through a point that lies inside the rings, as [left, right]. */
export function spanThrough(rings, x, y) {
  const span = [-Infinity, Infinity];
  for (const ring of rings) {
    ring.slice(1).forEach(([x1, y1], index) => {
      const [x0, y0] = ring[index];
      if (y0 > y === y1 > y) return;
      const crossing = x0 + ((y - y0) / (y1 - y0)) * (x1 - x0);
      if (crossing < x) span[0] = Math.max(span[0], crossing);
      else span[1] = Math.min(span[1], crossing);
    });
  }
  return span;
}
