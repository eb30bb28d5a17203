// The Corrections tab: what operators have overruled, and taking it back.

import { ask } from "./api.js";
import { undo, writable } from "./correcting.js";
import { $, button, hint, html, on, problem, refill } from "./dom.js";
import { pin } from "./labels.js";
import { revealSpot } from "./plan.js";

const ABOUT =
  "Click a room, door or object on the plan to correct it. Corrections outlast further mapping and restarts.";
let latest = 0;

function row({ id, summary, in_force, position }) {
  const showWhere = () => {
    revealSpot([position], position[2]);
    pin("correction", { position, text: summary, kind: "goal" });
  };
  const words = [!in_force && html("span", { class: "lapsed" }, "Not in force"), summary];
  const text = position ? button(words, showWhere, { class: "name plain" }) : html("span", { class: "name" }, words);
  return html(
    "div",
    { class: "item", "data-id": id, "data-position": position?.join() },
    text,
    button("Undo", () => undo(id)),
  );
}

async function list() {
  if ($("corrections").hidden) return;
  const mine = ++latest;
  if (!writable)
    return refill(
      $("corrections"),
      hint("Corrections can be made once the server maps a site. Just now it has none, or only reads it."),
    );
  const panel = await ask("corrections").then(
    ({ corrections }) => [hint(ABOUT), html("div", { class: "list" }, corrections.map(row).reverse())],
    problem,
  );
  if (mine === latest) refill($("corrections"), panel);
}

// Another operator's correction need not change the graph, so the list is read again with each status.
on("status", list);
for (const event of ["tab", "corrected"]) {
  on(event, () => {
    pin("correction");
    list();
  });
}
