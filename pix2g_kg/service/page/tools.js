// The corrections that are made by pointing at the plan. A tool stays in hand after a refusal, for another try.

import { correct } from "./correcting.js";
import { $, button, field, html, on } from "./dom.js";
import { labelled, nodes, storeys } from "./graph.js";
import { setPrompt, sketch, startTool, stopTool } from "./picking.js";
import { drawn, floorAt, level, showLevel } from "./plan.js";
import { arrow, mainDirection, nearestOn, nearestOnWall, pairs, rectangle, ringsOf } from "./shapes.js";
import { turned } from "./viewport.js";

const SNAP = (5 * Math.PI) / 180; // A cut that is this nearly square to its room is made square.
const EDGE_PULL = 0.4; // Metres from which the end of a new wall is put on the edge of a room.
const LIFT_SIZE = 1.4;

async function finish(name, body, done) {
  const isMade = await correct(name, body, done);
  if (isMade) stopTool();
  return isMade;
}

export function merge(room) {
  startTool({
    about: room.uid,
    prompt: `Click the room to merge with ${room.name}.`,
    async tap({ uid }) {
      const other = nodes.get(uid);
      if (other?.label !== "Room" || uid === room.uid) return setPrompt(`Click inside a room next to ${room.name}.`);
      stopTool();
      await correct("merge_rooms", { uids: [room.uid, uid] }, `Merged ${room.name} and ${other.name}.`);
    },
  });
}

function squared(start, end, roomYaw) {
  const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
  const yaw = Math.atan2(dy, dx);
  const square = roomYaw + (Math.round((yaw - roomYaw) / (Math.PI / 2)) * Math.PI) / 2;
  if (Math.abs(square - yaw) > SNAP) return end;
  const [x, y] = turned([Math.hypot(dx, dy), 0], square);
  return [start[0] + x, start[1] + y];
}

/** A tool that takes the two ends of a line. `snap(point, start)` adjusts each, and `use(start, end)` gets them. */
function drawLine({ prompt, snap, use, ...tool }) {
  let start = null;
  startTool({
    ...tool,
    prompt,
    hover: (point) => start && sketch([[start, snap(point, start)]], false),
    tap({ point }) {
      const [first, here] = [start, snap(point, start)];
      start = first ? null : here;
      setPrompt(first ? prompt : "Click where it ends.");
      sketch(first ? [] : [[here, here]], false);
      if (first) use(first, here);
    },
  });
}

export function split({ uid, name, footprint }) {
  const roomYaw = mainDirection(ringsOf(footprint).flatMap(pairs));
  const wall = html("input", { type: "checkbox" });
  drawLine({
    about: uid,
    prompt: `Draw the cut across ${name}: click where it starts.`,
    fields: [html("label", { class: "check" }, wall, "With a wall")],
    snap: (point, start) => (start ? squared(start, point, roomYaw) : point),
    use: (start, end) => finish("split_room", { uid, start, end, wall: wall.checked }, `Split ${name}.`),
  });
}

function addWall() {
  const onFloor = (point) => floorAt({ point });
  drawLine({
    prompt: "Draw the missing wall along the edge of a room: click where it starts.",
    snap(point) {
      const edges = [...drawn.values()].flatMap(({ node, rings }) =>
        node.label === "Room" ? rings.flatMap(pairs) : [],
      );
      const [spot] = edges.map((edge) => nearestOn(edge, point)).sort((a, b) => a.distance - b.distance);
      return spot?.distance < EDGE_PULL ? [spot.x, spot.y] : point;
    },
    use: (start, end) => finish("add_wall", { start: onFloor(start), end: onFloor(end) }, "Added a wall."),
  });
}

function addDoor() {
  const width = html("input", { type: "number", value: 0.9, min: 0.3, step: 0.05 });
  startTool({
    prompt: "Click the middle of the doorway, on its wall.",
    fields: [field("Width (m)", width)],
    hover(point) {
      const walls = [...drawn.values()].filter(({ node }) => node.label === "Wall");
      const [seat] = walls.map(({ node }) => nearestOnWall(node, point)).sort((a, b) => a.distance - b.distance);
      sketch(seat?.distance < 1 ? [rectangle(seat, Number(width.value), seat.depth + 0.1)] : []);
    },
    tap: (tap) => finish("add_door", { point: floorAt(tap), width: Number(width.value) }, "Added a door."),
  });
}

function addPlace() {
  const name = html("input", { value: `Place ${labelled("Place").length + 1}`, maxlength: 200 });
  const type = html("input", { placeholder: "waypoint", list: "place-types" });
  const prompt = "Name the place, and click where it is.";
  let spot = null;
  const yawTo = ([x, y]) => Math.atan2(y - spot[1], x - spot[0]);
  const preview = (yaw) => sketch([arrow({ x: spot[0], y: spot[1], yaw })]);
  startTool({
    prompt,
    fields: [field("Name", name), field("Type", type)],
    hover: (point) => spot && preview(yawTo(point)),
    async tap(tap) {
      if (!spot) {
        spot = floorAt(tap);
        preview(0);
        return setPrompt("Click what a robot should face there.");
      }
      const place = { name: name.value, type: type.value.trim() || null, point: spot, yaw: yawTo(tap.point) };
      spot = null;
      setPrompt(prompt);
      await finish("add_place", place, `Added ${place.name}.`);
    },
  });
  name.select();
}

function addLift() {
  const stops = new Map();
  const save = () => finish("add_lift", { points: [...stops.values()] }, "Added a lift.");
  const done = button("Done", save, { class: "primary", disabled: true });
  startTool({
    prompt: "Click inside the lift on this storey.",
    fields: [done],
    tap(tap) {
      stops.set(level, floorAt(tap));
      sketch([rectangle({ x: tap.point[0], y: tap.point[1] }, LIFT_SIZE, LIFT_SIZE)]);
      done.disabled = stops.size < 2;
      const others = storeys.filter((storey) => !stops.has(storey.level));
      const next = others.find((storey) => storey.level > level) ?? others.at(-1);
      if (!next) return setPrompt(`The lift stops on all ${stops.size} storeys. Press Done.`);
      showLevel(next.level);
      setPrompt(
        `Click inside the lift on ${next.name}, or on another storey${stops.size > 1 ? ", or press Done" : ""}.`,
      );
    },
  });
}

// On a small screen the tools fold away behind one button.
$("tools").onclick = ({ target }) => ($("add").ariaExpanded = target === $("add") && $("add").ariaExpanded === "false");
$("add-door").onclick = addDoor;
$("add-wall").onclick = addWall;
$("add-place").onclick = addPlace;
$("add-lift").onclick = addLift;
on("graph", () => ($("add-lift").hidden = new Set(storeys.map((storey) => storey.level)).size < 2));
on("writable", (writable) => {
  $("tools").hidden = !writable;
  if (!writable) stopTool();
});
