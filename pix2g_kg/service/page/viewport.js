// Panning and zooming. Drawn coordinates are metres from `origin`, since SVG is too coarse for a survey grid.

import { $, emit, fill } from "./dom.js";

const plan = $("plan");
const MARGIN = 52;
const DRAG = 4;
const SCALES = [0.2, 600];
export const origin = [0, 0];
export const view = { x: 0, y: 0, scale: 20, width: 1, height: 1, movedByHand: false };

export const toScreen = (x, y) => [
  view.width / 2 + (x - view.x) * view.scale,
  view.height / 2 - (y - view.y) * view.scale,
];

function toWorld(event) {
  const box = plan.getBoundingClientRect();
  return [
    view.x + (event.clientX - box.left - view.width / 2) / view.scale,
    view.y - (event.clientY - box.top - view.height / 2) / view.scale,
  ];
}

const clamped = (scale) => Math.min(Math.max(scale, SCALES[0]), SCALES[1]);

function update() {
  const [x, y] = toScreen(...origin);
  $("world").setAttribute("transform", `matrix(${view.scale} 0 0 ${-view.scale} ${x} ${y})`);
  const metres = [0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500].find((length) => length * view.scale >= 60) ?? 500;
  fill($("scale"), `${metres} m`).style.width = `${metres * view.scale}px`;
  emit("view");
}

export function fit(points) {
  if (!points.length) return;
  const [[left, right], [bottom, top]] = [0, 1].map((axis) =>
    points.reduce(([low, high], p) => [Math.min(low, p[axis]), Math.max(high, p[axis])], [Infinity, -Infinity]),
  );
  const margin = Math.min(MARGIN, view.width / 20);
  const fits = [(view.width - 2 * margin) / (right - left), (view.height - 2 * MARGIN) / (top - bottom), 70];
  Object.assign(view, { x: (left + right) / 2, y: (bottom + top) / 2, scale: clamped(Math.min(...fits)) });
  update();
}

export function bringIntoView(x, y) {
  const [column, row] = toScreen(x, y);
  if (column > 0 && column < view.width && row > 0 && row < view.height) return;
  Object.assign(view, { x, y, movedByHand: true });
  update();
}

function zoom(factor, [x, y] = [view.x, view.y]) {
  const scale = clamped(view.scale * factor);
  const kept = view.scale / scale;
  Object.assign(view, { x: x + (view.x - x) * kept, y: y + (view.y - y) * kept, scale, movedByHand: true });
  update();
}

function pan(right, down) {
  Object.assign(view, { x: view.x - right / view.scale, y: view.y + down / view.scale, movedByHand: true });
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
  if (pressed && apart(event, pressed) < DRAG) return;
  pressed = null;
  fingers.set(event.pointerId, event);
  const other = [...fingers.values()].find((finger) => finger !== event);
  if (other) zoom(apart(event, other) / (apart(last, other) || 1), toWorld(other));
  else pan(event.clientX - last.clientX, event.clientY - last.clientY);
};
plan.onpointerup = plan.onpointercancel = (event) => {
  fingers.delete(event.pointerId);
  if (pressed && event.type === "pointerup") emit("tap", { uid: pressed.uid, point: toWorld(event) });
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
