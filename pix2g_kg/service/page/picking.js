// Tools that take taps on the plan. While one is at work, a bar says what to do, and no tap chooses a node.

import { $, button, emit, fill, html, on, svg, toast } from "./dom.js";
import { nodes } from "./graph.js";
import { layers, nearestDrawn } from "./plan.js";
import { pathOf } from "./shapes.js";

let tool = null;

/** `tap` and `hover` get what is pointed at. The tool ends if the node that it is `about` goes. */
export function startTool({ prompt, fields = [], tap, hover = () => {}, about = null }) {
  stopTool();
  toast("");
  tool = { tap, hover, about };
  $("plan").classList.add("picking");
  $("tools").classList.add("in-use");
  const controls = html("div", { class: "row wrap" }, fields, button("Cancel", stopTool));
  fill($("tool"), html("p", { id: "prompt" }, prompt), controls).hidden = false;
}

export function stopTool() {
  tool = null;
  $("plan").classList.remove("picking");
  $("tools").classList.remove("in-use");
  $("tool").hidden = true;
  fill(layers.sketch);
}

export const setPrompt = (text) => fill($("prompt"), text);

/** Shows what the tool would make. */
export const sketch = (runs, closed = true) =>
  fill(layers.sketch, svg("path", { class: "sketch thin", d: pathOf(runs, closed) }));

function aimedAt({ uid, point, reach }) {
  const isGround = [undefined, "Room", "Wall"].includes(nodes.get(uid)?.label);
  if (!isGround) return uid;
  return nearestDrawn(["Door", "Window", "Place"], point, reach) ?? nearestDrawn(["Wall"], point, reach / 2) ?? uid;
}

on("pointed", (tap) => (tool ? tool.tap(tap) : emit("tap", { ...tap, uid: aimedAt(tap) })));
on("hover", (point) => tool?.hover(point));
on("graph", ({ anew }) => {
  if (!tool || !(anew || (tool.about && !nodes.has(tool.about)))) return;
  stopTool();
  toast("What you were correcting is no longer in the model.");
});
addEventListener("keydown", ({ key }) => key === "Escape" && stopTool());
