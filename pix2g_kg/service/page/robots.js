// Robots and their trails. A trail is read from the map now and then, and between times grows with each delta.

import { get } from "./api.js";
import { $, fill, on, svg } from "./dom.js";
import { labelled, levelAt, levelOf } from "./graph.js";
import { layers, level } from "./plan.js";
import { pathOf } from "./shapes.js";
import { toScreen, view } from "./viewport.js";

const REREAD_AFTER = 60_000; // Milliseconds. A loop closure moves what was drawn.
const JUMP = 8; // Metres between two points that were not walked in a line.
const layer = $("screen").appendChild(svg("g"));
let trails = new Map();
let robots = [];
let readAt = -Infinity;

async function read() {
  readAt = performance.now();
  const stored = await get("trails").catch(() => ({}));
  for (const [name, points] of Object.entries(stored)) {
    const since = (trails.get(name) ?? []).filter(([time]) => time > points.at(-1)[0]);
    trails.set(name, [...points, ...since]);
  }
  drawTrails();
}

function drawTrails() {
  const runs = [];
  for (const trail of trails.values()) {
    let last = null;
    for (const [, x, y, z] of trail) {
      const here = levelAt(z) === level;
      if (here && !(last && Math.hypot(x - last[0], y - last[1]) < JUMP)) runs.push([]);
      last = here && [x, y];
      if (here) runs.at(-1).push(last);
    }
  }
  fill(layers.trails, runs.length > 0 && svg("path", { class: "trail thin", d: pathOf(runs, false) }));
}

function marker(robot) {
  const [x, y] = toScreen(robot.x, robot.y);
  return svg(
    "g",
    { class: "Robot", "data-uid": robot.uid, transform: `translate(${x} ${y})` },
    svg("circle", { class: "halo", r: 16 }),
    svg("circle", { class: "body", r: 9 }),
    svg("path", {
      class: "nose",
      d: "M5.5 0L-3.5 4L-1.5 0L-3.5-4Z",
      transform: `rotate(${((view.yaw - robot.yaw) * 180) / Math.PI})`,
    }),
    robots.length > 1 ? svg("text", { class: "label minor", y: -20 }, robot.name) : svg("title", {}, robot.name),
  );
}

const drawRobots = () => fill(layer, robots.filter((robot) => levelOf(robot) === level).map(marker));

on("graph", ({ changed, anew }) => {
  if (anew) trails = new Map();
  robots = labelled("Robot");
  for (const { uid, name, last_seen, x, y, z } of robots) {
    if (changed.has(uid)) trails.set(name, [...(trails.get(name) ?? []), [last_seen, x, y, z]]);
  }
  if (robots.length && (anew || performance.now() - readAt > REREAD_AFTER)) read();
  drawRobots();
});
on("drawn", () => {
  drawTrails();
  drawRobots();
});
on("view", drawRobots);
