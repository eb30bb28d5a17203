// The Explore tab: the next goal of a search, and the guessed heat map of the exit.

import { ask } from "./api.js";
import { isPicking } from "./corrections.js";
import { item } from "./details.js";
import { $, fill, html, on, onSubmit, problem, rounded, svg } from "./dom.js";
import { levelAt, storeys } from "./graph.js";
import { layers, level, showLevel } from "./plan.js";
import { pathOf } from "./shapes.js";
import { toScreen } from "./viewport.js";

const ACTIONS = { scan: "Scan at", camera: "Use the camera at", arrive: "Go to" };
const pin = $("screen").appendChild(svg("g"));
const heat = layers.overlay.appendChild(svg("g", { id: "heat", fill: "#e25c2e", "pointer-events": "none" }));
let goal = null;
let latest = 0;

const isHere = () => goal?.position && levelAt(goal.position[2]) === level;

function drawPin() {
  const [cx, cy] = isHere() ? toScreen(...goal.position) : [];
  fill(pin, isHere() && svg("circle", { class: "pin goal", cx, cy, r: 7.5 }));
}

function draw() {
  const { cell, squares } = (isHere() && goal.heat) || { squares: [] };
  const most = Math.max(...squares.map((square) => square[2]));
  const corners = (x, y) => [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([i, j]) => [x + (i * cell) / 2, y + (j * cell) / 2]);
  const square = ([x, y, chance]) => svg("path", { d: pathOf([corners(x, y)]), opacity: 0.85 * Math.sqrt(chance / most) });
  fill(heat, squares.map(square));
  drawPin();
}

function show(answer, ...panel) {
  goal = answer;
  if (goal?.position && !isHere()) showLevel(levelAt(goal.position[2]));
  draw();
  fill($("next"), panel);
  return ++latest;
}

async function find() {
  const mine = show(null);
  try {
    const start = $("seeker").value.trim() || null;
    const answer = await ask("next_goal", { target: $("target").value, start, heat: true });
    if (mine !== latest) return;
    const place = answer.position?.slice(0, 2).map((value) => value.toFixed(2));
    const rooms = answer.likely_rooms?.map((room) => item(room, `${rounded(100 * room.chance)} %`));
    show(
      answer,
      html("h3", {}, place ? `${ACTIONS[answer.action]} ${place.join(", ")}` : "Nowhere is left to look"),
      html("p", { class: "hint" }, answer.note, answer.heat && " The heat map is a guess, and is not stored."),
      rooms && html("div", { class: "list" }, html("h3", {}, "Likely rooms"), rooms),
    );
  } catch (error) {
    if (mine === latest) show(null, problem(error));
  }
}

on("tap", ({ point }) => {
  if ($("explore").hidden || isPicking()) return;
  const floor = storeys.find((storey) => storey.level === level)?.elevation ?? 0;
  $("seeker").value = [...point, floor].map((value) => value.toFixed(2)).join(", ");
  find();
});
on("graph", ({ anew }) => anew && show(null));
on("drawn", draw);
on("view", drawPin);
onSubmit($("explore-form"), find);
$("explore-clear").onclick = () => show(null);
