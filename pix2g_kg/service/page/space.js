// The 3-D view: viser's own viewer in a frame, playing a scene that this page fetched with its token.

import { getBlob } from "./api.js";
import { $, fill, html, on } from "./dom.js";
import { head } from "./graph.js";

const notice = $("space").querySelector(".notice");
let drawnAt = null;
let scene = null;
let frame = null;

async function draw() {
  drawnAt = head.seq;
  $("redraw").hidden = true;
  frame?.remove();
  fill(notice, "Drawing the scene…");
  try {
    const blob = await getBlob("scene", { seconds: 300 });
    URL.revokeObjectURL(scene);
    scene = URL.createObjectURL(blob);
    frame?.remove();
    frame = html("iframe", { title: "3-D view", src: `page/viewer?playbackPath=${encodeURIComponent(scene)}` });
    $("space").append(frame);
  } catch (error) {
    drawnAt = null;
    fill(notice, error.message);
  }
}

function show(inSpace) {
  $("space").hidden = !inSpace;
  $("show-3d").setAttribute("aria-pressed", inSpace);
  $("show-plan").setAttribute("aria-pressed", !inSpace);
  if (inSpace && drawnAt !== head.seq) draw();
}

$("show-3d").onclick = () => show(true);
$("show-plan").onclick = () => show(false);
$("redraw").onclick = draw;
on("graph", ({ anew }) => {
  $("redraw").hidden = false;
  if (!anew) return;
  drawnAt = null;
  if (!$("space").hidden) draw();
});
