// The Cypher box. Any node, uid or name in the answer lights up on the plan.

import { ask, tables } from "./api.js";
import { choose } from "./details.js";
import { $, field, fill, hint, html, onSubmit, option, rounded } from "./dom.js";
import { levelOf, nodes } from "./graph.js";
import { LiveAnswer } from "./live.js";
import { level, mark, showLevel } from "./plan.js";

const SHOWN_ROWS = 500;
/** Comments and quoted text come first, so that a `$` inside them is passed over. */
const PARAMETER = /\/\/.*|\/\*[^]*?\*\/|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|\$(\w+)/g;
/** By name, the field of each parameter that has been in the box. */
const inputs = new Map();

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
  mark(
    "hit",
    hits.map((node) => node.uid),
  );
  if (hits.length && !hits.some((node) => levelOf(node) === level)) showLevel(levelOf(hits[0]));
  const all = Object.keys(rows[0] ?? {});
  const columns = all.length > 1 ? all.filter((name) => name !== "uid") : all;
  const kind = (value) => typeof value === "number" && "number";
  const line = (row, index) => {
    const open = () => choose(found[index][0].uid);
    const clickable = {
      tabindex: 0,
      "data-item": found[index][0]?.uid,
      onclick: open,
      onkeydown: ({ key }) => key === "Enter" && open(),
    };
    const cells = columns.map((name) =>
      html("td", { class: kind(row[name]), title: cellText(row[name]) }, cellText(row[name])),
    );
    return html("tr", found[index].length ? clickable : {}, cells);
  };
  const heading = html(
    "tr",
    {},
    columns.map((name) => html("th", { class: kind(rows[0][name]) }, name)),
  );
  const count = [
    rows.length ? `${rounded(rows.length)} row${rows.length === 1 ? "" : "s"}` : "Nothing seen so far matches",
    rows.length > SHOWN_ROWS && `the first ${SHOWN_ROWS} are listed`,
    hits.length && `${rounded(hits.length)} lit on the plan`,
  ];
  return [
    hint(count.filter(Boolean).join(" · ")),
    truncated && html("p", { class: "warning" }, "The answer was cut at the limit of rows. Narrow the query."),
    html("div", { class: "scroll" }, html("table", {}, heading, rows.slice(0, SHOWN_ROWS).map(line))),
  ];
}

// A query may be costly, so it is run again only when the operator asks.
const answer = new LiveAnswer($("rows"), { show, hide: () => mark("hit", []), renews: () => false });

const parameterNames = () => [
  ...new Set([...$("cypher").value.matchAll(PARAMETER)].flatMap((match) => match[1] ?? [])),
];

function showParameters() {
  const fields = parameterNames().map((name) => {
    if (!inputs.has(name))
      inputs.set(name, html("input", { required: true, placeholder: "A number, a word or a [list]" }));
    return field(`$${name}`, inputs.get(name));
  });
  fill($("parameters"), fields);
}

/** What reads as JSON is taken so, unless a named query wants text there. */
function valueOf(input) {
  try {
    return input.dataset.kind === "string" ? input.value : JSON.parse(input.value);
  } catch {
    return input.value;
  }
}

function run() {
  const params = Object.fromEntries(parameterNames().map((name) => [name, valueOf(inputs.get(name))]));
  const question = { cypher: $("cypher").value, params };
  answer.ask((signal) => ask("query", question, { signal }));
}

function takeExample() {
  const { cypher, parameters } = tables.examples[$("examples").value];
  $("cypher").value = cypher;
  inputs.clear();
  for (const [name, about] of Object.entries(parameters)) {
    inputs.set(
      name,
      html("input", {
        required: true,
        value: about.default,
        placeholder: about.meaning,
        title: about.meaning,
        "data-kind": about.kind,
      }),
    );
  }
  showParameters();
}

fill(
  $("examples"),
  Object.keys(tables.examples).map((title) => option(title, title)),
);
takeExample();
$("examples").onchange = () => {
  takeExample();
  answer.clear();
  $("query-form").requestSubmit();
};
$("cypher").oninput = showParameters;
$("cypher").onkeydown = (event) =>
  event.key === "Enter" && (event.ctrlKey || event.metaKey) && $("query-form").requestSubmit();
$("query-clear").onclick = () => answer.clear();
onSubmit($("query-form"), run);
