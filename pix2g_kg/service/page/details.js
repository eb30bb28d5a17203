// The Site tab: totals and a list of rooms, or all that is known of the chosen node.

import { tables } from "./api.js";
import { editor, isPicking } from "./corrections.js";
import { $, figure, fill, html, on, openTab, refill, rounded } from "./dom.js";
import { byName, labelled, nodes, parentOf, sources, targets } from "./graph.js";
import { colourOf, drawn, mark, reveal } from "./plan.js";

const LISTED = 200;
const UNLISTED = new Set("label uid site name type x y z footprint axis path map_from_input no_go first_seen".split(" "));
const UNITS = { m: " m", m2: " m²" };
let chosen = null;

export function item(node, note = noteOn(node)) {
  const swatch = html("span", { class: "swatch", style: { background: colourOf(node) } });
  const name = html("span", { class: "name" }, node.name);
  const attributes = { class: "item", "data-item": node.uid, onclick: () => choose(node.uid) };
  return html("button", attributes, swatch, name, html("span", { class: "hint" }, note));
}

function noteOn(node) {
  if (node.label === "Room") return `${node.no_go ? "no-go · " : ""}${node.area.toFixed(1)} m²`;
  return node.width ? `${node.width.toFixed(2)} m wide` : "";
}

export function choose(uid) {
  chosen = nodes.has(uid) ? uid : null;
  if (chosen) {
    const node = nodes.get(chosen);
    const back = html("button", { class: "link", onclick: () => choose(null) }, "‹ All rooms");
    fill($("details"), back, html("div", { id: "title" }), editor(node), html("div", { id: "facts" }));
    reveal(node);
    openTab("site");
  }
  mark("chosen", chosen ? [chosen] : []);
  show();
}

function shown(name, value) {
  if (name === "explored" || name === "confidence") return `${rounded(100 * value)} %`;
  if (name === "yaw") return `${rounded((value * 180) / Math.PI)}°`;
  if (name === "last_seen") return labelled("Site")[0].times_made_up ? "" : new Date(1000 * value).toLocaleString();
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "number" ? rounded(value, 2) + (UNITS[tables.units[name]] ?? "") : `${value}`;
}

function showDetails(node) {
  const where = parentOf(node);
  const kind = [node.label, node.type !== "unknown" && node.type, where && `in ${where.name}`].filter(Boolean);
  refill($("title"), html("h2", {}, node.name), html("p", { class: "hint" }, kind.join(" · ")));
  const facts = Object.entries(node)
    .filter(([name, value]) => !UNLISTED.has(name) && shown(name, value))
    .map(([name, value]) => figure(name.replaceAll("_", " "), shown(name, value)));
  const position = figure("position", [node.x, node.y, node.z].map((value) => value.toFixed(2)).join(", "));
  const related = {
    Objects: targets(node.uid, "CONTAINS").filter((each) => each.label === "Object"),
    "Leads to": targets(node.uid, "LEADS_TO"),
    "Doors and stairs": sources(node.uid, "CONNECTS"),
    Joins: targets(node.uid, "CONNECTS"),
    "Rests on": targets(node.uid, "RESTS_ON"),
    Carries: sources(node.uid, "RESTS_ON"),
  };
  const lists = Object.entries(related)
    .filter(([, each]) => each.length)
    .map(([title, each]) => html("div", { class: "list" }, html("h3", {}, title), listed(each)));
  refill($("facts"), html("dl", { class: "facts" }, facts, position, figure("uid", node.uid)), lists);
}

function listed(found, note = noteOn) {
  const more = found.length > LISTED && html("p", { class: "hint" }, `and ${found.length - LISTED} more`);
  return [...found.sort(byName).slice(0, LISTED).map((node) => item(node, note(node))), more];
}

function showOverview() {
  const [rooms, things] = [labelled("Room"), labelled("Object")];
  const area = rooms.reduce((sum, room) => sum + room.area, 0);
  const totals = { Rooms: rooms.length, Doors: labelled("Door").length, Objects: things.length, "m²": area };
  refill($("totals"), Object.entries(totals).map(([name, value]) => figure(name, rounded(value))));
  const words = $("filter").value.trim().toLowerCase();
  const found = words
    ? [...rooms, ...things].filter((node) => `${node.name} ${node.type}`.toLowerCase().includes(words))
    : rooms.filter((room) => drawn.has(room.uid));
  const title = words ? `${found.length} seen so far` : rooms.length ? "Rooms on this storey" : "No rooms yet";
  refill($("listing"), html("h3", {}, title), listed(found, (node) => noteOn(node) || parentOf(node)?.name));
}

function show() {
  // A room that was merged away lives on in its successor.
  if (chosen && !nodes.has(chosen)) return choose(labelled("Room").find((r) => r.former_uids?.includes(chosen))?.uid);
  $("overview").hidden = Boolean(chosen);
  $("details").hidden = !chosen;
  if (!$("site").hidden) (chosen ? showDetails : showOverview)(nodes.get(chosen));
}

on("drawn", show);
on("tab", show);
on("corrected", () => chosen && !$("site").hidden && choose(chosen));
on("tap", ({ uid }) => $("route").hidden && !isPicking() && choose(uid));
$("filter").oninput = show;
show();
