// The Route tab, and the route on the plan.

import { ask } from "./api.js";
import { isPicking } from "./corrections.js";
import { item } from "./details.js";
import { $, figure, fill, html, on, onSubmit, problem, refill, rounded, svg } from "./dom.js";
import { byName, labelled, levelAt, nodes, storeys } from "./graph.js";
import { layers, level, showLevel } from "./plan.js";
import { pathOf } from "./shapes.js";
import { toScreen } from "./viewport.js";

const pins = $("screen").appendChild(svg("g"));
/** What each field shows after a click, and the uid or point that this stands for. */
const picked = { start: {}, goal: {} };
let waypoints = [];
let latest = 0;

function drawPins() {
  const ends = waypoints.length ? [waypoints[0], waypoints.at(-1)] : [picked.start.position];
  const pin = (point, index) => {
    if (!point || levelAt(point[2]) !== level) return null;
    const [cx, cy] = toScreen(point[0], point[1]);
    return svg("circle", { class: index ? "pin goal" : "pin", cx, cy, r: index ? 7.5 : 5.5 });
  };
  fill(pins, ends.map(pin));
}

function draw() {
  const legs = waypoints.slice(1).map((end, index) => [waypoints[index], end]);
  const isHere = (leg) => leg.some((point) => levelAt(point[2]) === level);
  const path = (kind, some) => some.length > 0 && svg("path", { class: `way thin ${kind}`, d: pathOf(some, false) });
  const here = legs.filter(isHere);
  fill(layers.way, path("elsewhere", legs.filter((leg) => !isHere(leg))), path("casing", here), path("here", here));
  drawPins();
}

function clear(...instead) {
  waypoints = [];
  draw();
  fill($("way"), instead);
  return ++latest;
}

async function find() {
  const mine = clear();
  const place = (end) => (picked[end].text === $(end).value ? picked[end].place : $(end).value);
  const options = { min_width: Number($("width").value), stairs: $("stairs").checked, optimistic: $("optimistic").checked };
  try {
    const route = await ask("route", { start: place("start"), goal: place("goal"), ...options });
    if (mine !== latest) return;
    waypoints = route.waypoints;
    if (!waypoints.some((point) => levelAt(point[2]) === level)) showLevel(levelAt(route.rooms[0].position[2]));
    draw();
    const totals = { Length: `${rounded(route.length, 1)} m`, Doors: route.doors.length, Stairs: route.stairs.length };
    fill(
      $("way"),
      html("dl", { class: "figures" }, Object.entries(totals).map(([name, value]) => figure(name, value))),
      route.warnings.map((warning) => html("p", { class: "warning" }, warning)),
      html("div", { class: "list" }, html("h3", {}, "Through"), route.rooms.map((room) => item(room, ""))),
    );
  } catch (error) {
    if (mine === latest) clear(problem(error));
  }
}

on("tap", ({ uid, point }) => {
  if ($("route").hidden || isPicking()) return;
  const node = nodes.get(uid);
  const end = $("start").value && !$("goal").value ? "goal" : "start";
  const floor = node?.floor_z ?? storeys.find((storey) => storey.level === level)?.elevation ?? 0;
  const position = [...point, floor];
  const isThing = ["Object", "Robot"].includes(node?.label);
  const text = isThing ? node.name : position.map((value) => value.toFixed(2)).join(", ");
  picked[end] = { text, place: isThing ? uid : position, position };
  $(end).value = text;
  if (end === "goal") return find();
  $("goal").value = "";
  clear();
});
on("tab", (name) => {
  const places = name === "route" ? [...labelled("Robot"), ...labelled("Room").sort(byName)] : [];
  refill($("names"), places.map((node) => html("option", { value: node.name })));
});
on("graph", ({ anew }) => anew && clear());
on("drawn", draw);
on("view", drawPins);
onSubmit($("route-form"), find);
$("route-clear").onclick = () => {
  $("start").value = $("goal").value = "";
  picked.start = {};
  clear();
};
