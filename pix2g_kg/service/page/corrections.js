// Overruling the mapper, and taking that back.

import { ask, tables } from "./api.js";
import { $, emit, fill, html, on, onSubmit, pause, problem, svg, toast } from "./dom.js";
import { head, nodes } from "./graph.js";
import { layers } from "./plan.js";
import { pathOf } from "./shapes.js";

let writable = false;
let picking = null;
export const isPicking = () => Boolean(picking);

const option = (value) => html("option", { value });
fill($("room-types"), Object.keys(tables.rooms).map(option));
fill($("object-types"), tables.objects.map(option));

async function correct(name, body, done) {
  try {
    await ask(name, body, { writes: true });
    const { last_delta } = await ask("status");
    for (let tries = 0; head.seq < last_delta && tries < 100; tries++) await pause(0.02);
    toast(done);
    emit("corrected");
  } catch (error) {
    toast(error.message, 8);
  }
}

/** Hands taps on the plan to `step` until it returns true, or Escape is pressed. */
function pick(prompt, step, hover = () => {}) {
  picking = { step, hover };
  $("plan").classList.add("picking");
  toast(`${prompt} Escape cancels.`, 0);
}

function stopPicking() {
  if (!picking) return;
  picking = null;
  $("plan").classList.remove("picking");
  fill(layers.cut);
  toast("");
}

function merge({ uid }) {
  pick("Click the neighbouring room to merge with.", (tap) => {
    if (nodes.get(tap.uid)?.label !== "Room" || tap.uid === uid) return false;
    correct("merge_rooms", { uids: [uid, tap.uid] }, "Merged the rooms.");
    return true;
  });
}

function split({ uid }) {
  let start = null;
  const step = ({ point }) => {
    const isLast = Boolean(start);
    if (isLast) correct("split_room", { uid, start, end: point }, "Split the room.");
    start = point;
    return isLast;
  };
  const hover = (end) => start && fill(layers.cut, svg("path", { class: "cut thin", d: pathOf([[start, end]], false) }));
  pick("Click two points on the line along which to split.", step, hover);
}

export function editor(node) {
  if (!writable) return null;
  const { uid, label } = node;
  const button = (text, onclick, kind) => html("button", { type: "button", class: kind, onclick }, text);
  const name = html("input", { value: node.name, required: true, maxlength: 200 });
  const type = html("input", { value: node.type, required: true, list: `${label.toLowerCase()}-types` });
  const fields = [html("label", {}, "Name", name), ["Room", "Object"].includes(label) && html("label", {}, "Type", type)];
  const closed = !node.no_go;
  const actions = {
    Room: [
      button(closed ? "Mark no-go" : "Allow entry", () => correct("mark_no_go", { uid, closed }, "Saved.")),
      button("Merge…", () => merge(node)),
      button("Split…", () => split(node)),
    ],
    Object: [button("Delete as false", () => correct("delete_object", { uid }, `Deleted ${node.name}.`), "danger")],
  };
  const form = html(
    "form",
    {},
    html("div", { class: "row" }, fields, html("button", {}, "Save")),
    actions[label] && html("div", { class: "row wrap" }, actions[label]),
  );
  return onSubmit(form, async () => {
    if (type.value !== node.type) await correct("retype", { uid, type: type.value }, "Saved.");
    if (name.value !== node.name) await correct("rename", { uid, name: name.value }, "Saved.");
  });
}

function described({ kind, was, name, type, closed, uids }) {
  return {
    rename: `Renamed ${was.name} to ${name}`,
    retype: `Changed the type of ${was.name} to ${type}`,
    nogo: `${closed ? "Closed" : "Opened"} ${was.name} to routes`,
    delete: `Deleted ${was.name}`,
    merge: `Merged ${was.name} with ${uids?.length === 2 ? "its neighbour" : "its neighbours"}`,
    split: `Split ${was.name}`,
  }[kind];
}

async function list() {
  if ($("corrections").hidden) return;
  try {
    const { corrections } = await ask("corrections");
    const undo = (id) => html("button", { onclick: () => correct("undo", { id }, "Undone.") }, "Undo");
    const rows = corrections.map((each) =>
      html("div", { class: "item" }, html("span", { class: "name" }, described(each)), undo(each.id)),
    );
    const hint = "Click a room or object on the plan to correct it. Corrections outlast further mapping and restarts.";
    fill($("corrections"), html("p", { class: "hint" }, hint), html("div", { class: "list" }, rows.reverse()));
  } catch (error) {
    fill($("corrections"), problem(error));
  }
}

on("status", (status) => (writable = Boolean(status.mapping)));
on("tab", list);
on("corrected", list);
on("hover", (point) => picking?.hover(point));
// Stopped a moment later, so that the same tap does not also choose a node.
on("tap", (tap) => picking?.step(tap) && queueMicrotask(stopPicking));
addEventListener("keydown", ({ key }) => key === "Escape" && stopPicking());
