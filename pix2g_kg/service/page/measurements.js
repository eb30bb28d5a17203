// The measured map under the plan. Only the tiles in view are fetched, at the zoom in use, and again when they change.

import { get, getBlob } from "./api.js";
import { $, on, svg } from "./dom.js";
import { elevationOf, head } from "./graph.js";
import { layers, level } from "./plan.js";
import { fromScreen, origin, rangesOf, view } from "./viewport.js";

const FURTHEST_ZOOM = 7;
const FETCHED_AT_ONCE = 3; // A browser has six connections, and the feed and the status need theirs.
const layer = layers.measurements;
/** By its address, each tile on the plan: `image` and `version`. */
const shown = new Map();
/** The latest list of tiles, and the `address` that it came from. */
let index = null;
let storeyShown = "";
let isDue = false;

const storeyNow = () => `${head.site} ${level} ${origin}`;

function addressNow() {
  const cellsInAPixel = 1 / (0.05 * view.scale * Math.min(devicePixelRatio, 2));
  const zoom = Math.min(Math.max(Math.floor(Math.log2(cellsInAPixel) + 0.25), 0), FURTHEST_ZOOM);
  return `elevation=${elevationOf(level)}&zoom=${zoom}`;
}

function tilesInView({ address, metres, tiles }) {
  const corners = [0, view.width].flatMap((column) => [0, view.height].map((row) => fromScreen(column, row)));
  const [[left, right], [bottom, top]] = rangesOf(corners);
  return tiles
    .map(([row, column, version]) => ({
      address: `${address}&row=${row}&column=${column}`,
      x: column * metres,
      y: row * metres,
      metres,
      version,
    }))
    .filter(({ x, y }) => x < right && x + metres > left && y < top && y + metres > bottom);
}

function remove(address) {
  const image = shown.get(address)?.image;
  image?.remove();
  URL.revokeObjectURL(image?.getAttribute("href"));
  shown.delete(address);
}

async function load({ address, x, y, metres, version }) {
  const storey = storeyShown;
  const blob = await getBlob(`measurements/tile?${address}`);
  // The world's y points up, and a picture's down.
  const place = {
    x: x - origin[0],
    y: origin[1] - y - metres,
    width: metres,
    height: metres,
    transform: "scale(1 -1)",
  };
  const image = svg("image", { ...place, href: URL.createObjectURL(blob) });
  await image.decode();
  if (storey !== storeyShown) return URL.revokeObjectURL(image.getAttribute("href"));
  remove(address);
  shown.set(address, { image: layer.appendChild(image), version });
}

async function bringUpToDate() {
  const address = addressNow();
  if (index?.address !== address) {
    index = { address, ...(await get(`measurements?${address}`)) };
    $("measurements").hidden = !index.tiles.length;
    style();
  }
  const wanted = $("show-measurements").checked ? tilesInView(index) : [];
  const missing = wanted.filter(({ address, version }) => shown.get(address)?.version !== version);
  const fetchSome = async () => {
    while (missing.length && address === addressNow()) await load(missing.pop());
  };
  await Promise.all(Array.from({ length: FETCHED_AT_ONCE }, fetchSome));
  if (missing.length) return;
  // Tiles of another zoom stay until these have come, so that the map never blinks.
  const kept = new Set(wanted.map((tile) => tile.address));
  for (const address of shown.keys()) if (!kept.has(address)) remove(address);
}

async function update() {
  if (storeyShown !== storeyNow()) {
    storeyShown = storeyNow();
    index = null;
    for (const address of shown.keys()) remove(address);
  }
  isDue = true;
  if (layer.ariaBusy === "true" || !head.site || document.hidden) return;
  layer.ariaBusy = true;
  while (isDue) {
    isDue = false;
    // The header reports a lost link, and the next status tries again.
    await bringUpToDate().catch(() => {});
  }
  layer.ariaBusy = false;
}

function style() {
  const isOn = $("show-measurements").checked && !$("measurements").hidden;
  document.body.classList.toggle("measured", isOn);
  $("opacity").disabled = !isOn;
  Object.assign(layer.style, { opacity: $("opacity").value, display: isOn ? "" : "none" });
}

$("show-measurements").checked = localStorage.measurements !== "off";
$("opacity").value = localStorage.opacity ?? $("opacity").value;
$("show-measurements").onchange = $("opacity").oninput = () => {
  localStorage.measurements = $("show-measurements").checked ? "on" : "off";
  localStorage.opacity = $("opacity").value;
  style();
  update();
};
// The map can grow without a change to the graph, so its list is read again with each status.
on("status", ({ site }) => {
  if (!site) $("measurements").hidden = true;
  if (index) index = { ...index, address: null };
  update();
});
on("drawn", update);
on("view", () => {
  layer.classList.toggle("close-up", view.scale > 40);
  update();
});
