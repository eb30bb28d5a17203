// The bar at the top: how mapping keeps up, and downloads.

import { ask, request, tables } from "./api.js";
import { $, emit, figure, fill, html, pause, refill, rounded, toast } from "./dom.js";

const QUIET_AFTER = 5000; // Milliseconds without an observation.
const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);
let received = 0;
let heardAt = -Infinity;
let lastError = null;

function setState(text, kind = "", title = "") {
  Object.assign(fill($("state"), text), { className: `pill ${kind}`, title });
}

function show({ mapping, source, source_finished, last_delta }) {
  const gauges = [figure("Updates", rounded(last_delta))];
  if (mapping) {
    if (total(mapping.received) > received || mapping.queued) heardAt = performance.now();
    received = total(mapping.received);
    gauges.push(figure("Lag", `${mapping.lag.toFixed(1)} s`));
    for (const kind of new Set(["scans", "frames", ...Object.keys(mapping.skipped)])) {
      gauges.push(figure(`Skipped ${kind}`, rounded(mapping.skipped[kind] ?? 0), { class: kind in mapping.skipped && "bad" }));
    }
    for (const { robot, held, note } of mapping.visits) {
      if (held) gauges.push(figure(`Held aside: ${robot}`, rounded(held), { class: "bad", title: note }));
    }
    const behind = last_delta - mapping.neo4j_delta;
    const neo4j = mapping.neo4j_error ? "unreachable" : behind > 0 ? `${behind} behind` : "current";
    const attributes = { class: mapping.neo4j_error && "bad", title: mapping.neo4j_error };
    if (mapping.neo4j_delta !== null) gauges.push(figure("Neo4j", neo4j, attributes));
    if (mapping.error && mapping.error !== lastError) toast(mapping.error, 15);
    lastError = mapping.error;
    if (mapping.error) gauges.push(figure("Last fault", mapping.error, { class: "bad", title: mapping.error }));
  }
  refill($("gauges"), gauges);
  if (!mapping) setState("Read-only");
  else if (performance.now() - heardAt < QUIET_AFTER || (source && !source_finished)) setState("Mapping", "good", source ?? "");
  else setState(last_delta ? "Up to date" : "Waiting for data", last_delta ? "good" : "");
}

export async function watchStatus() {
  for (;;) {
    try {
      const status = await ask("status");
      show(status);
      emit("status", status);
    } catch (error) {
      setState("Offline", "bad", error.message);
    }
    await pause(1);
  }
}

async function download(extension) {
  $("downloads").hidePopover();
  toast(`Writing site${extension}…`, 0);
  try {
    const reply = await request(`export?name=site${extension}`);
    const href = URL.createObjectURL(await reply.blob());
    html("a", { href, download: reply.headers.get("Content-Disposition").split('"')[1] }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
    toast("");
  } catch (error) {
    toast(error.message, 8);
  }
}

const choice = ([extension, meaning]) =>
  html(
    "button",
    { class: "item", onclick: () => download(extension) },
    html("span", { class: "name" }, meaning),
    html("code", { class: "hint" }, extension),
  );
fill($("downloads"), Object.entries(tables.formats).map(choice));
