// Panning and zooming. Drawn coordinates are metres from `origin`, since SVG is too coarse for a survey grid.

import { $, emit, fill } from "./dom.js";

const plan = $("plan");
const MARGIN = 60;
const CLOSEST_FIT = 70; // Pixels a metre.
/** Pixels by which a tap may move, or miss. */
const wobbleOf = ({ pointerType }) => (pointerType === "mouse" ? 5 : 10);
const SCALES = [0.2, 600];
export const origin = [0, 0];
/** `yaw` is the direction in the site that points to the right on the screen. */
export const view = { x: 0, y: 0, yaw: 0, scale: 20, width: 1, height: 1, movedByHand: false };

export const turned = ([x, y], yaw) => [x * Math.cos(yaw) - y * Math.sin(yaw), x * Math.sin(yaw) + y * Math.cos(yaw)];

export function toScreen(x, y) {
  const [right, up] = turned([x - view.x, y - view.y], -view.yaw);
  return [view.width / 2 + right * view.scale, view.height / 2 - up * view.scale];
}

export function fromScreen(column, row) {
  const [dx, dy] = turned([(column - view.width / 2) / view.scale, (view.height / 2 - row) / view.scale], view.yaw);
  return [view.x + dx, view.y + dy];
}

function toWorld(event) {
  const box = plan.getBoundingClientRect();
  return fromScreen(event.clientX - box.left, event.clientY - box.top);
}

/** The least and the greatest value along each of two axes. */
export const rangesOf = (points) =>
  [0, 1].map((axis) =>
    points.reduce(
      ([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])],
      [Infinity, -Infinity],
    ),
  );

const clamped = (scale) => Math.min(Math.max(scale, SCALES[0]), SCALES[1]);

function update() {
  const [x, y] = toScreen(...origin);
  $("world").setAttribute(
    "transform",
    `translate(${x} ${y}) scale(${view.scale} ${-view.scale}) rotate(${(-view.yaw * 180) / Math.PI})`,
  );
  const metres = [0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500].find((length) => length * view.scale >= 60) ?? 500;
  fill($("scale"), `${metres} m`).style.width = `${metres * view.scale}px`;
  emit("view");
}

export function fit(points, closest = CLOSEST_FIT) {
  if (!points.length) return;
  const [[left, right], [bottom, top]] = rangesOf(points.map((point) => turned(point, -view.yaw)));
  const width = view.width - 2 * Math.min(MARGIN, view.width / 20);
  const height = view.height - 2 * Math.min(MARGIN, view.height / 6);
  const [x, y] = turned([(left + right) / 2, (bottom + top) / 2], view.yaw);
  Object.assign(view, { x, y, scale: clamped(Math.min(width / (right - left), height / (top - bottom), closest)) });
  update();
}

/** Moves only if the points are not all in view, or are drawn at fewer than `legible` pixels a metre. */
export function bringIntoView(points, legible = 0) {
  if (!points.length) return;
  const [[left, right], [top, bottom]] = rangesOf(points.map((point) => toScreen(...point)));
  const rim = Math.min(MARGIN / 2, view.width / 25);
  const isInView = left > rim && right < view.width - rim && top > rim && bottom < view.height - rim;
  if (isInView && view.scale >= legible) return;
  view.movedByHand = true;
  fit(points, Math.max(view.scale, legible));
}

export function turnTo(yaw) {
  view.yaw = yaw;
  update();
}

function zoom(factor, [x, y] = [view.x, view.y]) {
  const scale = clamped(view.scale * factor);
  const kept = view.scale / scale;
  Object.assign(view, { x: x + (view.x - x) * kept, y: y + (view.y - y) * kept, scale, movedByHand: true });
  update();
}

function pan(right, down) {
  const [x, y] = fromScreen(view.width / 2 - right, view.height / 2 - down);
  Object.assign(view, { x, y, movedByHand: true });
  update();
}

const fingers = new Map();
let pressed = null;
const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

plan.onpointerdown = (event) => {
  if (event.button) return;
  fingers.set(event.pointerId, event);
  pressed = fingers.size === 1 ? event : null;
  plan.setPointerCapture(event.pointerId);
  // Kept now, because a live update may replace the element before the button is released.
  event.uid = event.target.closest("[data-uid]")?.dataset.uid;
};
plan.onpointermove = (event) => {
  const last = fingers.get(event.pointerId);
  if (!last) return emit("hover", toWorld(event));
  if (pressed && apart(event, pressed) < wobbleOf(event)) return;
  pressed = null;
  fingers.set(event.pointerId, event);
  const other = [...fingers.values()].find((finger) => finger !== event);
  if (other) zoom(apart(event, other) / (apart(last, other) || 1), toWorld(other));
  else pan(event.clientX - last.clientX, event.clientY - last.clientY);
};
plan.onpointerup = plan.onpointercancel = (event) => {
  fingers.delete(event.pointerId);
  if (pressed && event.type === "pointerup")
    emit("pointed", { uid: pressed.uid, point: toWorld(event), reach: wobbleOf(event) / view.scale });
  pressed = null;
};
plan.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0018)), toWorld(event));
  },
  { passive: false },
);
plan.onkeydown = ({ key }) => {
  const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[key];
  if (step) pan(...step);
  else if (key === "+" || key === "-") zoom(key === "+" ? 1.4 : 1 / 1.4);
};
$("zoom-in").onclick = () => zoom(1.4);
$("zoom-out").onclick = () => zoom(1 / 1.4);

new ResizeObserver(([{ contentRect }]) => {
  Object.assign(view, { width: contentRect.width, height: contentRect.height });
  emit("resize");
  update();
}).observe(plan.parentElement);
