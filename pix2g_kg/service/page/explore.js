// The Explore tab: the next goal of a search, and the guessed heat map of the exit.

import { ask, tables } from "./api.js";
import { item } from "./details.js";
import { $, coordinates, currentTab, fill, hint, html, on, onSubmit, option, rounded, svg } from "./dom.js";
import { levelAt } from "./graph.js";
import { pin } from "./labels.js";
import { LiveAnswer } from "./live.js";
import { floorAt, layers, level, showLevel } from "./plan.js";
import { pathOf, rectangle } from "./shapes.js";
import { bringIntoView } from "./viewport.js";

const ACTIONS = { scan: "Scan", camera: "Use the camera", arrive: "Arrive" };
const heat = layers.overlay.appendChild(svg("g", { id: "heat", fill: "#e25c2e", "pointer-events": "none" }));
let goal = null;
/** Where the search was started by a tap. */
let start = null;

function draw() {
  const isHere = goal?.position && levelAt(goal.position[2]) === level;
  const { cell, squares } = (isHere && goal.heat) || { squares: [] };
  const most = Math.max(...squares.map((square) => square[2]));
  const square = ([x, y, chance]) =>
    svg("path", { d: pathOf([rectangle({ x, y }, cell, cell)]), opacity: 0.85 * Math.sqrt(chance / most) });
  fill(heat, squares.map(square));
  const pins = [
    goal?.position && { position: goal.position, text: `${ACTIONS[goal.action]} here`, kind: "goal" },
    start && { position: start, text: "From here", kind: "start" },
  ];
  pin("explore", ...pins.filter(Boolean));
}

function show(next, isFirst) {
  goal = next;
  if (isFirst && goal.position) {
    if (levelAt(goal.position[2]) !== level) showLevel(levelAt(goal.position[2]));
    bringIntoView(start ? [start, goal.position] : [goal.position]);
  }
  draw();
  const rooms = goal.likely_rooms?.map((room) => item(room, `${rounded(100 * room.chance)} %`));
  const where =
    goal.position && `${goal.room ? `in ${goal.room.name}, ` : ""}at ${coordinates(goal.position.slice(0, 2))}`;
  return [
    html("h3", { class: "strong" }, where ? `${ACTIONS[goal.action]} ${where}` : "Nowhere is left to look"),
    hint(goal.note, goal.heat && " The heat map is a guess, and is not stored."),
    rooms && html("div", { class: "list" }, html("h3", {}, "Likely rooms"), rooms),
  ];
}

function hide() {
  goal = null;
  draw();
}

const answer = new LiveAnswer($("next"), { show, hide, onAge: (isOld) => heat.classList.toggle("old", isOld) });

function find() {
  if (start && $("seeker").value !== coordinates(start)) start = null;
  const question = { target: $("target").value, start: $("seeker").value.trim() || null, heat: true };
  answer.ask((signal) => ask("next_goal", question, { signal }));
}

function clear() {
  start = null;
  $("seeker").value = "";
  draw();
}

on("tap", (tap) => {
  if (currentTab !== "explore") return;
  start = floorAt(tap);
  $("seeker").value = coordinates(start);
  find();
});
fill(
  $("targets"),
  ["exit", "coverage", ...tables.objects].map((target) => option(target)),
);
on("graph", ({ anew }) => anew && clear());
on("drawn", draw);
onSubmit($("explore-form"), find);
$("explore-clear").onclick = () => {
  clear();
  answer.clear();
};
