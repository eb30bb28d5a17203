// Names and pins on the plan. They keep their size on the screen, and a name that would cover another is left out.

import { $, fill, on, rounded, svg } from "./dom.js";
import { levelAt } from "./graph.js";
import { drawn, level } from "./plan.js";
import { spanThrough } from "./shapes.js";
import { toScreen, turned, view } from "./viewport.js";

const layer = $("screen").appendChild(svg("g"));
const LONGEST = 190; // Pixels.
const NARROWEST_ROOM = 26;
const PLACES_FROM = 8; // Pixels a metre.
const OBJECTS_FROM = 55;
const DOORS_FROM = 90;
const FONTS = { name: "600 12px", minor: "450 10.5px", place: "600 11px", pin: "600 12px", alarm: "600 12px" };
const LINE = 14;
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const widths = new Map();
const WIDTHS_KEPT = 50_000;
const family = getComputedStyle(document.body).fontFamily;
/** By their owner, lists of `position`, `text` and `kind`. */
const pins = new Map();
/** The boxes of the labels that are placed. */
let taken = [];
let frame = null;
/** The view that they were placed for. */
let placedFor = null;
let settling = null;

function widthOf(text, kind) {
  const key = `${kind} ${text}`;
  if (widths.size > WIDTHS_KEPT) widths.clear();
  if (!widths.has(key)) {
    ruler.font = `${FONTS[kind]} ${family}`;
    widths.set(key, ruler.measureText(text).width);
  }
  return widths.get(key);
}

/** A number at the end stays, since it tells "Meeting room 12" from "Meeting room 14". Empty if nothing fits. */
function shortened(text, kind, room) {
  const whole = widthOf(text, kind);
  if (whole <= room) return text;
  const [, words, number = ""] = text.match(/^(.*?)( \S{0,5}\d\S{0,2})?$/s);
  const letters = [...words];
  for (let count = Math.min(Math.ceil((text.length * room) / whole), letters.length); count >= 3; count--) {
    const short = `${letters.slice(0, count).join("").trimEnd()}…${number}`;
    if (widthOf(short, kind) <= room) return short;
  }
  return widthOf(number.trim(), kind) <= room ? number.trim() : "";
}

/** Takes the first of the spots that is free. */
function label(text, kind, ...spots) {
  const half = widthOf(text, kind) / 2 + 1;
  const isFree = ([x, y]) => !taken.some((box) => Math.abs(box.x - x) < half + box.half && Math.abs(box.y - y) < LINE);
  const [x, y] = (text && spots.find(isFree)) || [];
  if (x === undefined) return null;
  taken.push({ x, y, half });
  return svg("text", { x, y: y + 4, class: `label ${kind}` }, text);
}

/** In metres: how far a room reaches to the left, right, top and bottom of its spot, as the plan is now turned. */
function reachOf(room) {
  if (room.reach?.yaw !== view.yaw) {
    const rings = room.rings.map((ring) => ring.map(([x, y]) => turned([x - room.node.x, y - room.node.y], -view.yaw)));
    const swapped = rings.map((ring) => ring.map(([x, y]) => [y, x]));
    room.reach = { yaw: view.yaw, across: spanThrough(rings, [0, 0]), up: spanThrough(swapped, [0, 0]) };
  }
  return room.reach;
}

function roomLabels(room) {
  const { node } = room;
  const [left, right] = reachOf(room).across.map((metres) => metres * view.scale);
  const [bottom, top] = reachOf(room).up.map((metres) => metres * view.scale);
  if (!Number.isFinite(right - left + top - bottom) || top - bottom < 10 || right - left < NARROWEST_ROOM) return [];
  const width = Math.min(right - left - 4, LONGEST);
  const name = shortened(node.name, "name", width);
  const isTypeTold = node.type === "unknown" || node.name.toLowerCase().includes(node.type);
  const facts = [node.no_go && "no-go", !isTypeTold && node.type, `${rounded(node.area)} m²`].filter(Boolean);
  const fitting = facts
    .map((_, index) => facts.slice(0, facts.length - index).join(" · "))
    .find((text) => widthOf(text, "minor") <= width);
  const hasFacts = fitting && name === node.name && top - bottom > 3 * LINE;
  const half = Math.max(widthOf(name, "name"), hasFacts ? widthOf(fitting, "minor") : 0) / 2 + 2;
  const [column, row] = toScreen(node.x, node.y);
  const x = column + Math.min(Math.max(0, left + half), right - half);
  const y = hasFacts ? row - LINE / 2 : row;
  const others = [y - 1.5 * LINE, y + 1.5 * LINE].filter((other) => other > row - top && other < row - bottom);
  const first = label(name, "name", ...[y, ...others].map((each) => [x, each]));
  return [first, first && hasFacts && label(fitting, "minor", [x, taken.at(-1).y + LINE])];
}

function pinAndLabel({ position, text, kind }) {
  const [cx, cy] = toScreen(...position);
  const style = kind === "alarm" ? "alarm" : "pin";
  const words = shortened(text, style, LONGEST);
  const half = widthOf(words, style) / 2 + 4;
  const x = cx < 0 || cx > view.width ? cx : Math.min(Math.max(cx, half), view.width - half);
  taken.push({ x: cx, y: cy, half: 8 });
  return [
    svg("circle", { class: `dot ${kind}`, cx, cy, r: kind === "alarm" ? 15 : 6.5 }),
    label(words, style, [x, cy - 24], [x, cy + 24], [x, cy - 40]),
  ];
}

function draw() {
  frame = null;
  taken = [];
  placedFor = { ...view };
  layer.removeAttribute("transform");
  const onScreen = ([x, y]) => x > -100 && y > -30 && x < view.width + 100 && y < view.height + 30;
  const visible = Map.groupBy(
    [...drawn.values()].filter(({ node }) => onScreen(toScreen(node.x, node.y))),
    ({ node }) => node.label,
  );
  const all = (name, fromScale = 0) => (view.scale >= fromScale && visible.get(name)) || [];
  const beside = (node, text, kind, drop) => {
    const [x, y] = toScreen(node.x, node.y);
    return label(shortened(text, kind, LONGEST), kind, [x, y + drop], [x, y - drop]);
  };
  const pinsHere = [...pins.values()].flat().filter(({ position }) => levelAt(position[2]) === level);
  const isPinned = ({ name }) => pinsHere.some(({ text }) => text.split(" · ")[0] === name);
  // What comes first has the first choice of a spot.
  fill(
    layer,
    pinsHere.map(pinAndLabel),
    all("Place", PLACES_FROM).map(
      ({ node }) => !isPinned(node) && beside(node, node.name, "place", 0.3 * view.scale + 8),
    ),
    all("Room")
      .sort((a, b) => b.node.area - a.node.area)
      .map(roomLabels),
    all("Stair", PLACES_FROM).map(({ node }) => node.type === "elevator" && beside(node, "lift", "minor", 0)),
    all("Object", OBJECTS_FROM).map(({ node }) => beside(node, node.type, "minor", 0)),
    all("Door", DOORS_FROM).map(({ node }) => beside(node, node.name, "minor", 0)),
  );
}

const drawSoon = () => (frame ??= requestAnimationFrame(draw));

/** Replaces the pins of one owner. A pin's `kind` is "start", "goal" or "alarm". */
export function pin(owner, ...some) {
  pins.set(owner, some);
  drawSoon();
}

// While the plan is only dragged, the labels go along as they are.
on("view", () => {
  if (["scale", "yaw", "width", "height"].some((name) => view[name] !== placedFor?.[name])) return drawSoon();
  const [x, y] = toScreen(placedFor.x, placedFor.y);
  layer.setAttribute("transform", `translate(${x - view.width / 2} ${y - view.height / 2})`);
  clearTimeout(settling);
  settling = setTimeout(drawSoon, 200);
});
on("drawn", drawSoon);
