// Names on the plan. They keep their size on the screen, and appear once the zoom leaves room for them.

import { $, fill, on, rounded, svg } from "./dom.js";
import { drawn } from "./plan.js";
import { spanThrough } from "./shapes.js";
import { toScreen, view } from "./viewport.js";

const layer = $("screen").appendChild(svg("g"));
const LETTER = 6.6;
const LONGEST = 28;
const OBJECTS_FROM = 55; // Pixels a metre.

const text = (x, y, kind, words) => svg("text", { x, y, class: kind }, words);
const onScreen = ([x, y]) => x > -100 && y > -30 && x < view.width + 100 && y < view.height + 30;

function roomLabel({ node, rings }) {
  const [left, right] = spanThrough(rings, node.x, node.y);
  const letters = Math.floor(((right - left) * view.scale - 6) / LETTER);
  if (!Number.isFinite(letters) || letters < 6 || (node.area / (right - left)) * view.scale < 15) return [];
  const shortened = (words) => (words.length > Math.min(letters, LONGEST) ? `${words.slice(0, Math.min(letters, LONGEST) - 1)}…` : words);
  const name = shortened(node.name);
  const half = (Math.max(name.length, 6) * LETTER) / 2 / view.scale;
  const [x, y] = toScreen(Math.min(Math.max(node.x, left + half), right - half), node.y);
  const typed = node.type !== "unknown" && !node.name.toLowerCase().includes(node.type);
  const facts = [node.no_go && "no-go", typed && node.type, `${rounded(node.area)} m²`].filter(Boolean).join(" · ");
  if ((node.area / (right - left)) * view.scale < 44) return [text(x, y + 4, "label", name)];
  return [text(x, y - 2, "label", name), text(x, y + 12, "label minor", shortened(facts))];
}

function objectLabels(things) {
  const taken = [];
  return things.flatMap(({ node }) => {
    const [x, y] = toScreen(node.x, node.y);
    const half = (node.type.length * LETTER) / 2;
    if (taken.some(([a, b, other]) => Math.abs(a - x) < half + other && Math.abs(b - y) < 13)) return [];
    taken.push([x, y, half]);
    return text(x, y + 3.5, "label minor", node.type.slice(0, LONGEST));
  });
}

function draw() {
  const visible = (label) =>
    [...drawn.values()].filter(({ node }) => node.label === label && onScreen(toScreen(node.x, node.y)));
  fill(layer, visible("Room").flatMap(roomLabel), view.scale > OBJECTS_FROM && objectLabels(visible("Object")));
}
on("view", draw);
on("drawn", draw);
