// Draws one level of the graph, and redraws only the nodes that a delta touches.

import { tables } from "./api.js";
import { $, emit, html, on, refill, svg } from "./dom.js";
import { elevationOf, head, labelled, levelAt, levelOf, nodes, sources, storeys, targets } from "./graph.js";
import { linesOf, mainDirection, nearestOn, outlineOf, pairs, pathOf, ringsOf } from "./shapes.js";
import { bringIntoView, fit, origin, turnTo, view } from "./viewport.js";

/** From the bottom up. `overlay` is for pictures that lie on the floor. */
const ORDER = "Room lit measurements overlay Stair trails Object Wall rim Door Window Place marks way sketch".split(
  " ",
);
export const layers = Object.fromEntries(
  ORDER.map((name) => [name, $("world").appendChild(svg("g", { id: `${name}-layer` }))]),
);
/** By uid, what is on the plan: `node`, `rings` and `element`. */
export const drawn = new Map();
export let level = 0;
const OBJECTS_FROM = 8; // Pixels a metre.
let levelChosenByHand = false;
/** By kind, the uids that are lit. */
const marks = { hit: new Set(), doubt: new Set(), blocking: new Set(), chosen: new Set() };
const LEGIBLE = 20; // Pixels a metre at which a door can be seen.
const CLOSE = 45; // The same, at which it can be judged against the measurements.
const UNSURE_BELOW = 0.5;

/** Rooms carry the colour, so furniture is kept quiet, and only told apart by its family. */
const FAMILIES = {
  "#8fa3c7": "chair sofa bench",
  "#e9d9bd": "table counter cabinet shelf bed box",
  "#5d6b85": "tv monitor laptop keyboard printer microwave",
  "#86c198": "plant",
};
const OBJECT_COLOURS = new Map(
  Object.entries(FAMILIES).flatMap(([hex, types]) => types.split(" ").map((t) => [t, hex])),
);

export function colourOf({ label, type }) {
  if (label === "Object") return OBJECT_COLOURS.get(type) ?? "#ffffff";
  if (label !== "Room") return `var(--${label.toLowerCase()}, #fff)`;
  return tables.rooms[Object.hasOwn(tables.rooms, type) ? type : "unknown"];
}

/** A room of a design model was never meant to be seen. */
const isLittleSeen = ({ explored, design_id }) => explored < UNSURE_BELOW && !design_id;

/** What the style sheet needs to show a node's state, and what about it is assumed or doubtful. */
function classesOf(node) {
  const classes = {
    [node.label]: true,
    "no-go": node.no_go,
    bare: node.type === "opening",
    shut: node.state === "shut",
    locked: node.state === "locked",
    assumed: node.thickness_measured === false,
    unsure:
      node.state === "unknown" || isLittleSeen(node) || (node.label === "Object" && node.confidence < UNSURE_BELOW),
  };
  return Object.keys(classes)
    .filter((name) => classes[name])
    .join(" ");
}

function isShown(node) {
  if (!layers[node.label]) return false;
  const rooms = node.label === "Stair" ? targets(node.uid, "CONNECTS") : [];
  return [node, ...rooms].some((each) => levelOf(each) === level);
}

function draw(uid) {
  const node = nodes.get(uid);
  drawn.get(uid)?.element.remove();
  drawn.delete(uid);
  if (!node || !isShown(node)) return;
  const rings = outlineOf(node);
  const d = pathOf(rings);
  const lines = linesOf(node);
  const element = svg(
    "g",
    { "data-uid": uid },
    svg("title", {}, node.name),
    svg("path", { class: classesOf(node), d, fill: colourOf(node) }),
    isLittleSeen(node) && svg("path", { class: "unseen", d }),
    lines.length > 0 && svg("path", { class: "tread thin", d: pathOf(lines) }),
  );
  // A cup stays on top of its table, whichever was seen last.
  const isLarge = node.label === "Object" && node.size_x * node.size_y > 0.5;
  layers[node.label][isLarge ? "prepend" : "append"](element);
  drawn.set(uid, { node, rings, element });
}

/** A small thing is told by a ring around it, since its own outline may be lost among the walls. */
function ring({ x, y, width = 0, size_x = 0, size_y = 0 }) {
  const r = Math.max(width, Math.hypot(size_x, size_y), 0.5) / 2 + 0.25;
  return svg("circle", { class: "mark ring", cx: x - origin[0], cy: y - origin[1], r });
}

function drawMarks() {
  const into = { lit: [], rim: [], marks: [] };
  for (const [kind, uids] of Object.entries(marks)) {
    for (const node of [...uids].flatMap((uid) => nodes.get(uid) ?? []).filter(isHere)) {
      const d = pathOf(drawn.get(node.uid)?.rings ?? outlineOf(node));
      const isArea = ["Room", "Building"].includes(node.label);
      into[isArea ? "rim" : "marks"].push(svg("path", { class: `mark ${kind}${isArea ? " area" : ""}`, d }));
      if (!isArea && node.label !== "Wall" && kind === "chosen") into.marks.push(ring(node));
      if (isArea && kind === "hit") into.lit.push(svg("path", { class: "lit", d }));
    }
  }
  for (const [name, paths] of Object.entries(into)) refill(layers[name], paths);
}

const isHere = (node) => drawn.has(node.uid) || node.label === "Building" || levelOf(node) === level;

export function mark(kind, uids) {
  marks[kind] = new Set(uids);
  drawMarks();
}

function fitUnlessMoved() {
  const rooms = [...drawn.values()].filter(({ node }) => node.label === "Room");
  const aroundRobots = labelled("Robot").flatMap(({ x, y }) => [
    [x - 8, y - 8],
    [x + 8, y + 8],
  ]);
  if (!view.movedByHand) fit(rooms.length ? rooms.flatMap(({ rings }) => rings[0] ?? []) : aroundRobots);
}

function drawStoreys() {
  const named = new Map(storeys.toReversed().map((storey) => [storey.level, storey.name]));
  const button = ([each, name]) =>
    html("button", { "aria-pressed": `${each === level}`, "data-level": each, onclick: () => showLevel(each) }, name);
  refill($("storeys"), [...named].sort(([a], [b]) => a - b).map(button));
}

function redraw(uids) {
  for (const uid of uids) draw(uid);
  drawStoreys();
  drawMarks();
  fitUnlessMoved();
  $("plan").dataset.delta = head.seq;
  emit("drawn");
}

export function showLevel(wanted) {
  levelChosenByHand = true;
  if (wanted === level) return;
  level = wanted;
  redraw(nodes.keys());
}

export function reveal(node) {
  if (!outlineOf(node).length) return;
  if (!isHere(node)) showLevel(levelOf(node));
  bringIntoView(outlineOf(node).flat(), node.footprint ? 0 : LEGIBLE);
}

/** The same for any points, on the storey of `z`. */
export function revealSpot(points, z) {
  showLevel(levelAt(z));
  bringIntoView(points, CLOSE);
}

/** The point of this storey's floor at a tap. */
export const floorAt = ({ uid, point }) => [...point, nodes.get(uid)?.floor_z ?? elevationOf(level)];

/** A thin door or wall is as easy to hit as a thick one. Of the nodes with these labels, the nearest within reach. */
export function nearestDrawn(labels, point, reach) {
  const sidesOf = (ring) => pairs([...ring, ring[0]]);
  const near = [...drawn.values()]
    .filter(({ node }) => labels.includes(node.label))
    .flatMap(({ node, rings }) => rings.flatMap(sidesOf).map((side) => ({ node, ...nearestOn(side, point) })))
    .filter(({ distance }) => distance < reach);
  return near.sort((a, b) => a.distance - b.distance)[0]?.node.uid;
}

function align() {
  const isOn = $("align").ariaPressed === "true";
  turnTo(isOn ? mainDirection(labelled("Wall").map((wall) => ringsOf(wall.axis)[0])) : 0);
  fitUnlessMoved();
}

on("graph", ({ changed, anew }) => {
  $("empty").hidden = Boolean(head.site);
  const [first] = drawn.size && !anew ? [] : ["Room", "Object", "Robot"].flatMap(labelled);
  if (first) Object.assign(origin, [Math.round(first.x), Math.round(first.y)]);
  if (anew) levelChosenByHand = view.movedByHand = false;
  // Until the operator picks a storey, the plan stays with a lone robot.
  const robots = labelled("Robot");
  let wanted = !levelChosenByHand && robots.length === 1 ? levelOf(robots[0]) : level;
  if (!storeys.some((storey) => storey.level === wanted)) wanted = storeys[0]?.level ?? 0;
  for (const uid of changed) {
    const label = nodes.get(uid)?.label;
    const held = label === "Wall" ? targets(uid, "HOSTS") : label === "Storey" ? targets(uid, "CONTAINS") : [];
    for (const wall of sources(uid, "HOSTS")) changed.add(wall.uid);
    const moved = label === "Room" && drawn.has(uid) !== isShown(nodes.get(uid));
    for (const node of moved ? targets(uid, "CONTAINS") : held) changed.add(node.uid);
  }
  const everything = wanted !== level || first;
  level = wanted;
  redraw(everything ? [...changed, ...nodes.keys()] : changed);
  if (anew) align();
});
on("status", ({ site }) => ($("empty").hidden = Boolean(site || head.site)));
on("resize", fitUnlessMoved);
// From afar objects are specks, and thousands of them would slow every frame.
on("view", () => (layers.Object.style.display = view.scale < OBJECTS_FROM ? "none" : ""));
$("align").onclick = () => {
  $("align").ariaPressed = $("align").ariaPressed !== "true";
  align();
};
$("fit").onclick = () => {
  view.movedByHand = false;
  fitUnlessMoved();
};
