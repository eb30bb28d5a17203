// The Route tab, and the route on the plan. It is planned again whenever the model changes.

import { ask } from "./api.js";
import { item } from "./details.js";
import { $, coordinates, currentTab, figure, fill, html, on, onSubmit, rounded, svg } from "./dom.js";
import { levelAt, levelOf, nodes } from "./graph.js";
import { pin } from "./labels.js";
import { LiveAnswer } from "./live.js";
import { floorAt, layers, level, mark, reveal, showLevel } from "./plan.js";
import { pairs, pathOf } from "./shapes.js";
import { bringIntoView } from "./viewport.js";

const TAPPED_BY_NAME = ["Object", "Robot", "Place", "Door"];
/** What each field shows after a tap, and the uid or point that this stands for. */
let tapped = { start: {}, goal: {} };
let waypoints = [];

function draw() {
  const isHere = (leg) => leg.some((point) => levelAt(point[2]) === level);
  const path = (kind, legs) => legs.length > 0 && svg("path", { class: `way thin ${kind}`, d: pathOf(legs, false) });
  const here = pairs(waypoints).filter(isHere);
  const elsewhere = pairs(waypoints).filter((leg) => !isHere(leg));
  fill(layers.way, path("elsewhere", elsewhere), path("casing", here), path("here", here));
}

const isTapped = (end) => tapped[end].text === $(end).value;
const tappedPins = () =>
  ["start", "goal"]
    .filter(isTapped)
    .map((end) => ({ position: tapped[end].position, text: tapped[end].name, kind: end }));
let names = {};

function show(route, isFirst) {
  waypoints = route.waypoints;
  const length = `${rounded(route.length, 1)} m`;
  mark("blocking", []);
  pin(
    "route",
    { position: waypoints.at(-1), text: `${names.goal} · ${length}`, kind: "goal" },
    { position: waypoints[0], text: names.start, kind: "start" },
  );
  if (isFirst) {
    if (!waypoints.some((point) => levelAt(point[2]) === level)) showLevel(levelAt(waypoints[0][2]));
    bringIntoView(waypoints);
  }
  draw();
  const totals = { Length: length, Doors: route.doors.length, Stairs: route.stairs.length };
  return [
    html(
      "dl",
      { class: "figures" },
      Object.entries(totals).map(([name, value]) => figure(name, value)),
    ),
    route.warnings.map((warning) => html("p", { class: "warning" }, warning)),
    html(
      "div",
      { class: "list" },
      html("h3", {}, "Through"),
      route.rooms.map((room) => item(room, "")),
    ),
  ];
}

function hide(error, isFirst) {
  waypoints = [];
  draw();
  const blocking = (error?.body.blocked_by ?? []).flatMap((uid) => nodes.get(uid) ?? []);
  mark(
    "blocking",
    blocking.map((node) => node.uid),
  );
  const alarm = (node) => ({ position: [node.x, node.y, node.z], text: `Blocked: ${node.name}`, kind: "alarm" });
  pin("route", ...blocking.map(alarm), ...tappedPins());
  if (!blocking.length) return null;
  if (isFirst) reveal(blocking.find((node) => levelOf(node) === level) ?? blocking[0]);
  return html(
    "div",
    { class: "list" },
    html("h3", {}, "In the way"),
    blocking.map((node) => item(node)),
  );
}

const answer = new LiveAnswer($("way"), { show, hide, onAge: (isOld) => layers.way.classList.toggle("old", isOld) });

function find() {
  const place = (end) => (isTapped(end) ? tapped[end].place : $(end).value);
  const name = (end) => (isTapped(end) ? tapped[end].name : $(end).value);
  names = { start: name("start"), goal: name("goal") };
  const rules = {
    min_width: Number($("width").value),
    stairs: $("stairs").checked,
    optimistic: $("optimistic").checked,
  };
  const question = { start: place("start"), goal: place("goal"), ...rules };
  answer.ask((signal) => ask("route", question, { signal }));
}

on("tap", (tap) => {
  if (currentTab !== "route") return;
  const node = nodes.get(tap.uid);
  const end = $("start").value && !$("goal").value ? "goal" : "start";
  const position = floorAt(tap);
  const name = node && node.label !== "Wall" ? node.name : { start: "Start", goal: "Goal" }[end];
  const isByName = TAPPED_BY_NAME.includes(node?.label);
  tapped[end] = {
    name,
    position,
    text: isByName ? name : coordinates(position),
    place: isByName ? node.uid : position,
  };
  $(end).value = tapped[end].text;
  if (end === "goal") return find();
  $("goal").value = "";
  answer.clear();
});
on("drawn", draw);
on("graph", ({ anew }) => {
  if (!anew) return;
  tapped = { start: {}, goal: {} };
  pin("route");
});
onSubmit($("route-form"), find);
for (const rule of ["width", "stairs", "optimistic"])
  $(rule).onchange = () => $("start").value && $("goal").value && find();
$("route-clear").onclick = () => {
  $("start").value = $("goal").value = "";
  answer.clear();
};
