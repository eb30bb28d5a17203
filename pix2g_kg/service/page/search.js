// Finds nodes by what an operator types, for the Site tab and for the fields that take a place.

import { $, on, option, refill } from "./dom.js";
import { byName, nodes, parentOf } from "./graph.js";

const LABELS = ["Robot", "Place", "Room", "Stair", "Door", "Object", "Window"];
const SUGGESTED = 60;

function textOf({ uid, label, name, type, state, colour, no_go, note, tags = [] }) {
  const shortId = uid.slice(uid.indexOf(":") + 1);
  return [name, label, type, state, colour, no_go && "no-go", note, ...tags, shortId]
    .filter(Boolean)
    .join(" ")
    .toLowerCase();
}

/** The nodes that have every word. An exact name comes first, then places before rooms, doors and objects. */
export function search(typed) {
  const phrase = typed.trim().toLowerCase();
  const words = phrase.split(/\s+/);
  const matches = (node) => {
    const text = textOf(node);
    return words.every((word) => text.includes(word));
  };
  const rank = (node) => (node.name.toLowerCase() === phrase ? -1 : LABELS.indexOf(node.label));
  const found = [...nodes.values()].filter((node) => LABELS.includes(node.label) && matches(node));
  return found.sort((a, b) => rank(a) - rank(b) || byName(a, b));
}

function suggest({ target }) {
  const found = search(target.value).slice(0, SUGGESTED);
  refill(
    $("names"),
    found.map((node) => option(node.name, `${node.name} · ${parentOf(node)?.name ?? node.label}`)),
  );
}

for (const input of document.querySelectorAll("[list=names]")) input.onfocus = input.oninput = suggest;
on("graph", ({ anew }) => anew && refill($("names")));
