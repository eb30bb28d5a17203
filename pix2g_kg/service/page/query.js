// The Cypher box. Any node, uid or name in the answer lights up on the plan.

import { ask, tables } from "./api.js";
import { choose } from "./details.js";
import { $, fill, html, onSubmit, problem, rounded } from "./dom.js";
import { levelOf, nodes } from "./graph.js";
import { level, mark, showLevel } from "./plan.js";

const SHOWN_ROWS = 500;
let latest = 0;

function strings(value) {
  if (typeof value === "string") return [value];
  if (value === null || typeof value !== "object") return [];
  return value._labels ? [value.uid] : Object.values(value).flatMap(strings);
}

function cellText(value) {
  if (typeof value === "number") return Number.isInteger(value) ? `${value}` : `${Number(value.toFixed(2))}`;
  if (Array.isArray(value)) return value.map(cellText).join(", ");
  if (value && typeof value === "object") return value._labels ? value.name : (value._type ?? JSON.stringify(value));
  return `${value ?? ""}`;
}

function show({ rows, truncated }) {
  const named = Map.groupBy(nodes.values(), (node) => node.name);
  const found = rows.map((row) => {
    const texts = strings(Object.values(row));
    const known = texts.flatMap((text) => nodes.get(text) ?? []);
    return known.length ? known : texts.flatMap((text) => named.get(text) ?? []);
  });
  const hits = [...new Set(found.flat())];
  mark("hit", hits.map((node) => node.uid));
  if (hits.length && !hits.some((node) => levelOf(node) === level)) showLevel(levelOf(hits[0]));
  const all = Object.keys(rows[0] ?? {});
  const columns = all.length > 1 ? all.filter((name) => name !== "uid") : all;
  const kind = (value) => typeof value === "number" && "number";
  const line = (row, index) => {
    const open = () => choose(found[index][0].uid);
    const clickable = { tabindex: 0, onclick: open, onkeydown: ({ key }) => key === "Enter" && open() };
    const cells = columns.map((name) => html("td", { class: kind(row[name]), title: cellText(row[name]) }, cellText(row[name])));
    return html("tr", found[index].length ? clickable : {}, cells);
  };
  const heading = html("tr", {}, columns.map((name) => html("th", { class: kind(rows[0][name]) }, name)));
  const count = [
    rows.length ? `${rounded(rows.length)} row${rows.length === 1 ? "" : "s"}` : "Nothing seen so far matches",
    rows.length > SHOWN_ROWS && `the first ${SHOWN_ROWS} are listed`,
    hits.length && `${rounded(hits.length)} lit on the plan`,
  ];
  fill(
    $("rows"),
    html("p", { class: "hint" }, count.filter(Boolean).join(" · ")),
    truncated && html("p", { class: "warning" }, "The answer was cut at the limit of rows. Narrow the query."),
    html("div", { class: "scroll" }, html("table", {}, heading, rows.slice(0, SHOWN_ROWS).map(line))),
  );
}

function clear(...instead) {
  mark("hit", []);
  fill($("rows"), instead);
  return ++latest;
}

async function run() {
  const mine = clear(html("p", { class: "hint" }, "Running…"));
  try {
    const answer = await ask("query", { cypher: $("cypher").value });
    if (mine === latest) show(answer);
  } catch (error) {
    if (mine === latest) clear(problem(error));
  }
}

fill($("examples"), Object.entries(tables.examples).map(([title, value]) => html("option", { value }, title)));
$("cypher").value = $("examples").value;
$("examples").onchange = () => {
  $("cypher").value = $("examples").value;
  run();
};
$("cypher").onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run();
$("query-clear").onclick = () => clear();
onSubmit($("query-form"), run);
