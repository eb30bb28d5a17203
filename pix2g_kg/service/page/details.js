// The Site tab: totals and a search, or all that is known of the chosen node.

import { tables } from "./api.js";
import { writable } from "./correcting.js";
import { $, button, coordinates, currentTab, figure, fill, hint, html, on, openTab, refill, rounded } from "./dom.js";
import { Editor } from "./editor.js";
import { byName, labelled, nodes, parentOf, sources, successorOf, targets } from "./graph.js";
import { photograph } from "./photograph.js";
import { colourOf, drawn, mark, reveal } from "./plan.js";
import { search } from "./search.js";

const LISTED = 200;
const UNLISTED = new Set(
  "label uid site name type x y z footprint axis path doorways map_from_input no_go first_seen".split(" "),
);
const UNITS = { m: " m", m2: " m²" };
/** The node as it last was, so that its name can be told once it is gone. */
let chosen = null;
let editor = null;
/** Where to go back to. */
let cameFrom = "site";

export function item(node, note = noteOn(node)) {
  const swatch = html("span", { class: "swatch", style: { background: colourOf(node) } });
  const text = [swatch, html("span", { class: "name" }, node.name), html("span", { class: "hint" }, note)];
  return button(text, () => choose(node.uid), { class: "item", "data-item": node.uid });
}

function noteOn(node) {
  if (node.label === "Room") return `${node.no_go ? "no-go · " : ""}${node.area?.toFixed(1)} m²`;
  const state = ["shut", "locked"].includes(node.state) ? `${node.state} · ` : "";
  return node.width ? `${state}${node.width.toFixed(2)} m wide` : "";
}

function back() {
  choose(null);
  openTab(cameFrom);
}

function open(node) {
  chosen = node ?? null;
  editor = node && writable ? new Editor(node) : null;
  mark("chosen", node ? [node.uid] : []);
  if (!node) return;
  const backLink = button(cameFrom === "site" ? "‹ All rooms" : "‹ Back", back, { class: "link" });
  fill(
    $("details"),
    backLink,
    html("div", { id: "title" }),
    photograph(node),
    editor?.element,
    html("div", { id: "facts" }),
  );
}

/** A tap on the plan leaves the view where it is. */
export function choose(uid, { isTapped = false } = {}) {
  const node = nodes.get(uid);
  if (currentTab !== "site" || !chosen) cameFrom = currentTab;
  fill($("gone"));
  open(node);
  if (node && !isTapped) reveal(node);
  if (node) openTab("site");
  $("site").scrollTop = 0;
  show();
}

function shown(node, name) {
  const value = node[name];
  if (name.endsWith("_measured") || (editor && ["note", "tags", "state"].includes(name))) return "";
  if (name === "explored" || name === "confidence") return `${rounded(100 * value)} %`;
  if (name === "yaw") return `${rounded((value * 180) / Math.PI)}°`;
  if (name.endsWith("_seen")) return labelled("Site")[0].times_made_up ? "" : new Date(1000 * value).toLocaleString();
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.join(", ");
  if (typeof value !== "number") return `${value}`;
  return (
    rounded(value, 2) + (UNITS[tables.units[name]] ?? "") + (node[`${name}_measured`] === false ? " (assumed)" : "")
  );
}

function showDetails(node) {
  const where = parentOf(node);
  const kind = [
    node.label,
    !["unknown", node.label.toLowerCase()].includes(node.type) && node.type,
    where && `in ${where.name}`,
  ].filter(Boolean);
  refill($("title"), html("h2", {}, node.name), hint(kind.join(" · ")));
  editor?.follow(node);
  const facts = Object.keys(node)
    .filter((name) => !UNLISTED.has(name) && shown(node, name))
    .map((name) => figure(name.replaceAll("_", " "), shown(node, name)));
  const position = figure("position", coordinates([node.x, node.y, node.z]));
  const held = (label) => targets(node.uid, "CONTAINS").filter((each) => each.label === label);
  const related = {
    Places: held("Place"),
    Objects: held("Object"),
    "Leads to": targets(node.uid, "LEADS_TO"),
    "Doors and stairs": sources(node.uid, "CONNECTS"),
    Windows: sources(node.uid, "WINDOW_OF"),
    Joins: targets(node.uid, "CONNECTS"),
    Holds: targets(node.uid, "HOSTS"),
    "Rests on": targets(node.uid, "RESTS_ON"),
    Carries: sources(node.uid, "RESTS_ON"),
  };
  const lists = Object.entries(related)
    .filter(([, each]) => each.length)
    .map(([title, each]) => html("div", { class: "list" }, html("h3", {}, title), listed(each.sort(byName))));
  refill($("facts"), html("dl", { class: "facts" }, facts, position, figure("uid", node.uid)), lists);
}

function listed(found, note = noteOn) {
  const more = found.length > LISTED && hint(`and ${found.length - LISTED} more`);
  return [...found.slice(0, LISTED).map((node) => item(node, note(node))), more];
}

function showOverview() {
  const rooms = labelled("Room");
  const area = rooms.reduce((sum, room) => sum + room.area, 0);
  const totals = {
    Rooms: rooms.length,
    Doors: labelled("Door").length,
    Objects: labelled("Object").length,
    "m²": area,
  };
  refill(
    $("totals"),
    Object.entries(totals).map(([name, value]) => figure(name, rounded(value))),
  );
  const words = $("filter").value.trim();
  const found = words ? search(words) : rooms.filter((room) => drawn.has(room.uid)).sort(byName);
  const title = words ? `${found.length} seen so far` : rooms.length ? "Rooms on this storey" : "No rooms yet";
  refill(
    $("listing"),
    html("h3", {}, title),
    listed(found, (node) => noteOn(node) || parentOf(node)?.name),
  );
}

/** A room that was merged away lives on in its successor. */
function followChosen() {
  if (!chosen) return;
  if (nodes.has(chosen.uid)) return void (chosen = nodes.get(chosen.uid));
  const successor = successorOf(chosen.uid);
  const news = successor
    ? `${chosen.name} is now part of ${successor.name}.`
    : `${chosen.name} is no longer in the model.`;
  fill($("gone"), html("p", { class: "warning" }, news));
  open(successor);
}

function show() {
  followChosen();
  $("overview").hidden = Boolean(chosen);
  $("details").hidden = !chosen;
  if (!$("site").hidden) (chosen ? showDetails : showOverview)(chosen);
}

on("drawn", show);
on("tab", show);
// The operator's own correction has its own message.
on("corrected", () => fill($("gone")));
on("writable", () => {
  open(chosen);
  show();
});
on("tap", ({ uid }) => !["route", "explore"].includes(currentTab) && choose(uid, { isTapped: true }));
$("filter").oninput = show;
show();
