// The Review tab: what deserves a look, each with a way to see it and its usual remedy.

import { get } from "./api.js";
import { correct, writable } from "./correcting.js";
import { choose } from "./details.js";
import { $, button, fill, hint, html, on, svg } from "./dom.js";
import { deleteButton, setDoor } from "./editor.js";
import { head, levelAt, nodes } from "./graph.js";
import { LiveAnswer } from "./live.js";
import { layers, level, mark, revealSpot } from "./plan.js";
import { outlineOf, pathOf, ringsOf } from "./shapes.js";

const KINDS = {
  unreachable: ["Rooms that cannot be reached", "A door was missed, or the room is false."],
  "wall gap": ["Gaps in walls", "The model has a wall where only floor was measured. It may be a door, or glass."],
  "blocked door": ["Doors across an obstacle", "The model has an open door where something solid was measured."],
  "shut door": ["Shut doors", "Routes do not pass them. A leaf may have been seen shut only once."],
  "narrow door": ["Very narrow doors", "They may be gaps between pieces of furniture."],
  "one-sided door": ["Doors with a room on one side only", "They lead outside or to something unmapped, or are false."],
  "open side": ["Sides with no wall", "Nothing was measured there: it is glass, or has not been seen yet."],
  "little seen": ["Rooms that were little seen", "Their outlines are partly a guess."],
  "loose floor": ["Scanned floor in no room", "It is outdoors, a reflection, or a room that was only glimpsed."],
};
const LISTED = 50;
const outlines = layers.overlay.appendChild(svg("g"));
/** Those that are listed. */
let doubts = [];
/** The key of the entry that is unfolded. */
let unfolded = null;

const keyOf = ({ kind, uids, position }) => `${kind} ${uids[0] ?? position.map(Math.round)}`;
const ringsIn = ({ outline, uids }) =>
  outline ? ringsOf(outline) : uids.flatMap((uid) => (nodes.has(uid) ? outlineOf(nodes.get(uid)) : []));

function draw() {
  const shown = $("review").hidden ? [] : doubts;
  const spots = shown.filter(({ outline, position }) => outline && levelAt(position[2]) === level);
  const spot = (doubt) =>
    svg("path", { class: `mark doubt${keyOf(doubt) === unfolded ? " chosen" : ""}`, d: pathOf(ringsIn(doubt)) });
  fill(outlines, spots.map(spot));
  mark(
    "doubt",
    shown.flatMap(({ uids }) => uids),
  );
}

/** What was looked at and found right. It changes nothing in the model, so it is kept in this browser only. */
const dismissed = () => JSON.parse(localStorage[`dismissed ${head.site}`] ?? "[]");

function setDismissed(keys) {
  localStorage[`dismissed ${head.site}`] = JSON.stringify(keys);
  answer.renew();
}

function remedies(doubt) {
  const { kind, uids, position, width, start, end } = doubt;
  const node = nodes.get(uids[0]);
  const addDoor = () => correct("add_door", { point: position, width }, "Added a door.");
  const corrections = [
    kind === "wall gap" && button("Add a door here", addDoor),
    kind === "open side" && button("Add a wall here", () => correct("add_wall", { start, end }, "Added a wall.")),
    kind === "unreachable" && button("Add a door…", () => $("add-door").click()),
    kind === "shut door" && node && button("It opens", () => setDoor(node, "open")),
    node && uids.length === 1 && deleteButton(node),
  ];
  const others = [
    node && button("Details", () => choose(node.uid)),
    button("Dismiss", () => setDismissed([...dismissed(), keyOf(doubt)])),
  ];
  return html("div", { class: "row wrap remedies" }, writable && corrections, others);
}

function entry(doubt) {
  const key = keyOf(doubt);
  const unfold = () => {
    unfolded = key;
    for (const each of $("review").querySelectorAll(".doubt"))
      each.classList.toggle("unfolded", each.dataset.key === key);
    revealSpot(ringsIn(doubt).flat(), doubt.position[2]);
    mark("chosen", doubt.uids);
    draw();
  };
  const text = [html("span", { class: "name" }, doubt.title), html("span", { class: "hint" }, doubt.detail)];
  const attributes = {
    class: key === unfolded ? "doubt unfolded" : "doubt",
    "data-key": key,
    "data-at": `${doubt.position}`,
  };
  return html("div", attributes, button(text, unfold, { class: "item" }), remedies(doubt));
}

function group([kind, some]) {
  const [title, explanation] = KINDS[kind];
  const more = some.length > LISTED && hint(`and ${some.length - LISTED} more`);
  return html(
    "div",
    { class: "list" },
    html("h3", { class: "strong" }, `${title} (${some.length})`),
    hint(explanation),
    some.slice(0, LISTED).map(entry),
    more,
  );
}

const answer = new LiveAnswer($("review"), {
  renews: () => !$("review").hidden,
  show(review) {
    const hidden = new Set(dismissed());
    doubts = review.doubts.filter((doubt) => !hidden.has(keyOf(doubt)));
    draw();
    const count = review.doubts.length - doubts.length;
    return [
      [...Map.groupBy(doubts, ({ kind }) => kind)].map(group),
      !doubts.length && hint("Nothing stands out. Compare the plan with the measurements all the same."),
      count > 0 && button(`Show ${count} dismissed`, () => setDismissed([]), { class: "link" }),
    ];
  },
  hide() {
    doubts = [];
    draw();
  },
});

let askedOf;
function refresh() {
  if ($("review").hidden) return draw();
  if (askedOf === head.site) answer.renew();
  else answer.ask((signal) => get("review", { signal }));
  askedOf = head.site;
  draw();
}
on("tab", refresh);
on("writable", refresh);
on("graph", ({ anew }) => {
  if (!anew) return;
  askedOf = undefined;
  refresh();
});
on("drawn", draw);
