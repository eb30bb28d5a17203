// Draws one level of the graph, and redraws only the nodes that a delta touches.

import { tables } from "./api.js";
import { $, emit, html, on, refill, svg } from "./dom.js";
import { head, labelled, levelOf, nodes, storeys, targets } from "./graph.js";
import { linesOf, outlineOf, pathOf } from "./shapes.js";
import { bringIntoView, fit, origin, view } from "./viewport.js";

/** From the bottom up. `overlay` is for pictures that lie on the floor. */
const ORDER = "Room lit overlay Stair trails Object Wall rim Door Window marks way cut".split(" ");
export const layers = Object.fromEntries(ORDER.map((name) => [name, $("world").appendChild(svg("g"))]));
/** By uid, what is on the plan: `node`, `rings` and `element`. */
export const drawn = new Map();
export let level = 0;
const OBJECTS_FROM = 8; // Pixels a metre.
let levelChosenByHand = false;
const marks = { hit: new Set(), chosen: new Set() };

/** Rooms carry the colour, so furniture is kept quiet, and only told apart by its family. */
const FAMILIES = {
  "#8fa3c7": "chair sofa bench",
  "#e9d9bd": "table counter cabinet shelf bed box",
  "#5d6b85": "tv monitor laptop keyboard printer microwave",
  "#86c198": "plant",
};
const OBJECT_COLOURS = new Map(Object.entries(FAMILIES).flatMap(([hex, types]) => types.split(" ").map((t) => [t, hex])));

export function colourOf({ label, type }) {
  if (label === "Object") return OBJECT_COLOURS.get(type) ?? "#ffffff";
  return tables.rooms[Object.hasOwn(tables.rooms, type) ? type : "unknown"];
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
  const lines = linesOf(node);
  const element = svg(
    "g",
    { "data-uid": uid },
    svg("title", {}, node.name),
    svg("path", { class: node.label + (node.no_go ? " no-go" : ""), d: pathOf(rings), fill: colourOf(node) }),
    lines.length > 0 && svg("path", { class: "leaf thin", d: pathOf(lines) }),
  );
  // A cup stays on top of its table, whichever was seen last.
  const isLarge = node.label === "Object" && node.size_x * node.size_y > 0.5;
  layers[node.label][isLarge ? "prepend" : "append"](element);
  drawn.set(uid, { node, rings, element });
}

function drawMarks() {
  const into = { lit: [], rim: [], marks: [] };
  for (const [kind, uids] of Object.entries(marks)) {
    for (const node of [...uids].flatMap((uid) => nodes.get(uid) ?? []).filter(isHere)) {
      const d = pathOf(drawn.get(node.uid)?.rings ?? outlineOf(node));
      const isArea = ["Room", "Building"].includes(node.label);
      into[isArea ? "rim" : "marks"].push(svg("path", { class: `mark ${kind}${isArea ? " area" : ""}`, d }));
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
  if (!view.movedByHand) fit(rooms.flatMap(({ rings }) => rings[0] ?? []));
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
  bringIntoView(node.x, node.y);
}

on("graph", ({ changed, anew }) => {
  $("empty").hidden = true;
  const [first] = drawn.size && !anew ? [] : [...labelled("Room"), ...labelled("Object")];
  if (first) Object.assign(origin, [Math.round(first.x), Math.round(first.y)]);
  if (anew) levelChosenByHand = view.movedByHand = false;
  // Until the operator picks a storey, the plan stays with a lone robot.
  const robots = labelled("Robot");
  let wanted = !levelChosenByHand && robots.length === 1 ? levelOf(robots[0]) : level;
  if (!storeys.some((storey) => storey.level === wanted)) wanted = storeys[0]?.level ?? 0;
  for (const uid of changed) {
    const label = nodes.get(uid)?.label;
    const held = label === "Wall" ? targets(uid, "HOSTS") : label === "Storey" ? targets(uid, "CONTAINS") : [];
    const moved = label === "Room" && drawn.has(uid) !== isShown(nodes.get(uid));
    for (const node of moved ? targets(uid, "CONTAINS") : held) changed.add(node.uid);
  }
  const everything = wanted !== level || first;
  level = wanted;
  redraw(everything ? [...changed, ...nodes.keys()] : changed);
});
on("resize", fitUnlessMoved);
// From afar objects are specks, and thousands of them would slow every frame.
on("view", () => (layers.Object.style.display = view.scale < OBJECTS_FROM ? "none" : ""));
$("fit").onclick = () => {
  view.movedByHand = false;
  fitUnlessMoved();
};
