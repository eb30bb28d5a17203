// The page's copy of the graph, kept current by the change feed.

import { get } from "./api.js";
import { emit, on, pause } from "./dom.js";

/** By uid: each node's properties, and its `label`. */
export const nodes = new Map();
export const head = { site: null, seq: 0 };
const touching = new Map();

const keyOf = (start, type, end) => `${start} ${type} ${end}`;
const edgesOf = (uid) => [...(touching.get(uid)?.values() ?? [])];
export const labelled = (label) => [...nodes.values()].filter((node) => node.label === label);
export const targets = (uid, type) =>
  edgesOf(uid).flatMap((edge) => (edge.type === type && edge.start === uid ? nodes.get(edge.end) : []));
export const sources = (uid, type) =>
  edgesOf(uid).flatMap((edge) => (edge.type === type && edge.end === uid ? nodes.get(edge.start) : []));
export const parentOf = (node) => sources(node.uid, "CONTAINS")[0] ?? targets(node.uid, "LOCATED_IN")[0];
export const successorOf = (uid) => [...nodes.values()].find((node) => node.former_uids?.includes(uid));
const collator = new Intl.Collator("en", { numeric: true });
export const byName = (a, b) => collator.compare(a.name, b.name);

/** Storeys of different buildings that share a level are drawn together. */
export let storeys = [];
const UNDERFOOT = 0.4;
export const levelAt = (z) =>
  (storeys.findLast((storey) => storey.elevation < z + UNDERFOOT) ?? storeys[0])?.level ?? 0;

export const elevationOf = (level) => storeys.find((storey) => storey.level === level)?.elevation ?? 0;

export function levelOf(node) {
  let above = node;
  while (above && above.label !== "Storey") above = parentOf(above);
  return above?.level ?? levelAt(node.z);
}

function apply(delta, changed) {
  const unlink = (start, type, end) => {
    for (const uid of [start, end]) touching.get(uid)?.delete(keyOf(start, type, end));
    changed.add(end);
    if (type === "HOSTS") changed.add(start);
  };
  for (const key of delta.removed_edges) unlink(...key);
  for (const uid of delta.removed_nodes) {
    for (const edge of edgesOf(uid)) unlink(edge.start, edge.type, edge.end);
    nodes.delete(uid);
    touching.delete(uid);
    changed.add(uid);
  }
  for (const { label, props } of delta.nodes) {
    nodes.set(props.uid, { ...props, label });
    if (!touching.has(props.uid)) touching.set(props.uid, new Map());
    changed.add(props.uid);
  }
  for (const edge of delta.edges) {
    for (const uid of [edge.start, edge.end]) touching.get(uid).set(keyOf(edge.start, edge.type, edge.end), edge);
    changed.add(edge.end);
  }
  Object.assign(head, { site: delta.site, seq: delta.seq });
}

function publish(changed, anew) {
  storeys = labelled("Storey").sort((a, b) => a.elevation - b.elevation);
  emit("graph", { changed, anew });
}

function forget() {
  const changed = new Set(nodes.keys());
  nodes.clear();
  touching.clear();
  return changed;
}

const LONG_POLL = 20; // Seconds.
let polling = new AbortController();

export async function follow() {
  for (;;) {
    polling = new AbortController();
    const since = head.site ? `&site=${head.site}&after=${head.seq}` : "";
    const page = await get(`changes?wait=${LONG_POLL}${since}`, { signal: polling.signal }).catch(() => null);
    if (!page || polling.signal.aborted) await pause(0.5);
    else if (page.deltas.length) {
      const anew = page.deltas[0].site !== head.site;
      const changed = page.snapshot ? forget() : new Set();
      for (const delta of page.deltas) apply(delta, changed);
      publish(changed, anew);
      // A mapper that replays a file commits faster than anyone can watch.
      await pause(0.03);
    }
  }
}

// The feed of a server with no site is silent, so only its status tells that the old site is gone.
on("status", ({ site, siteWhenAsked }) => {
  if (site || !siteWhenAsked) return;
  polling.abort();
  Object.assign(head, { site: null, seq: 0 });
  publish(forget(), true);
});
// A request that began before a break in the link may never be answered.
on("reconnected", () => polling.abort());
