// The bar at the top: whether what the page shows is current, and what holds mapping up.

import { ask, inPlainWords } from "./api.js";
import { $, button, emit, figure, fill, html, pause, refill, rounded } from "./dom.js";
import { head } from "./graph.js";
import { askForToken } from "./tokens.js";

const PATIENCE = 5; // Seconds for which the server, a robot or the feed may be quiet before that is said.
const seconds = () => performance.now() / 1000;
const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);
const duration = (time) =>
  time < 120 ? `${rounded(time)} s` : time < 7200 ? `${rounded(time / 60)} min` : `${rounded(time / 3600)} h`;
const dismissed = new Set();
let received = null;
let heardAt = -Infinity;
/** The oldest status that the plan has not caught up with: its `seq`, and when it came. */
let awaited = null;
let answeredAt = null;

function setState(text, kind = "") {
  refill($("state"), text);
  $("state").className = `pill ${kind}`;
}

const alert = (text, action = null) => html("p", {}, html("span", {}, text), action);

/** The alert goes at once, and stays away. Its text may still change, so `key` is what identifies it. */
function dismissible(key, text) {
  const dismiss = () => {
    dismissed.add(key);
    line.remove();
  };
  const line = alert(text, button("Dismiss", dismiss, { class: "link" }));
  return !dismissed.has(key) && line;
}

/** A robot that was switched off for good can be dismissed, until it is heard again. */
function silentRobots(mapping) {
  const robots = Object.entries(mapping.silent);
  for (const [robot, time] of robots) if (time <= PATIENCE) dismissed.delete(`silent ${robot}`);
  return robots.filter(([robot, time]) => time > PATIENCE && !dismissed.has(`silent ${robot}`));
}

function neo4jGauge({ neo4j_delta, neo4j_error, last_delta }) {
  if (neo4j_error) return figure("Neo4j", "unreachable", { class: "bad", title: neo4j_error });
  if (neo4j_delta === null) return null;
  return last_delta > neo4j_delta
    ? figure("Neo4j", `${rounded(last_delta - neo4j_delta)} behind`, { class: "slow" })
    : figure("Neo4j", "current");
}

function gauges(mapping) {
  const skipped = Object.entries(mapping.skipped).map(([kind, count]) =>
    figure(`Skipped ${kind}`, rounded(count), { class: "bad" }),
  );
  return [
    neo4jGauge(mapping),
    figure("Lag", `${mapping.lag.toFixed(1)} s`),
    skipped.length ? skipped : figure("Skipped", 0),
  ];
}

function alerts(mapping) {
  const lacking = mapping.last_delta - (mapping.neo4j_delta ?? 0);
  const neo4j =
    lacking > 0
      ? `It is ${rounded(lacking)} ${lacking === 1 ? "update" : "updates"} behind, and catches up once it is back.`
      : "";
  const fault = mapping.error && inPlainWords(mapping.error);
  return [
    mapping.source_error && alert(inPlainWords(mapping.source_error)),
    !mapping.source_error &&
      silentRobots(mapping).map(([robot, time]) =>
        dismissible(`silent ${robot}`, `Nothing has come from ${robot} for ${duration(time)}.`),
      ),
    mapping.neo4j_error && alert(`Neo4j takes no updates. ${neo4j}`),
    fault && (mapping.stalled ? alert(fault) : dismissible(fault, `Last fault: ${fault}`)),
    mapping.visits.map(
      ({ robot, stream, held }) =>
        held > 0 &&
        dismissible(`${robot} ${stream}`, `What ${robot} sees is held aside until it can be placed on the map.`),
    ),
  ];
}

function isPlanBehind({ site, last_delta }) {
  if (awaited && (awaited.site !== site || (head.site === site && head.seq >= awaited.seq))) awaited = null;
  if (site && (head.site !== site || head.seq < last_delta)) awaited ??= { site, seq: last_delta, since: seconds() };
  return awaited !== null && seconds() - awaited.since > PATIENCE / 2;
}

/** The pill's text and kind. Green is only for a plan that is known to be current. */
function stateOf(status) {
  const { mapping, source, source_finished, last_delta } = status;
  const isBehind = isPlanBehind(status);
  if (mapping?.stalled) return ["Mapping stopped", "bad"];
  if (mapping?.source_error) return ["Link lost", "bad"];
  if (mapping && silentRobots(mapping).length) return ["Robot silent", "bad"];
  if (isBehind) return ["Catching up", "slow"];
  if (!mapping) return ["Read-only"];
  if (seconds() - heardAt < PATIENCE) return ["Mapping", "good"];
  if (!last_delta || (source && !source_finished)) return ["Waiting for data"];
  return mapping.neo4j_error || (mapping.neo4j_delta ?? last_delta) < last_delta
    ? ["Neo4j behind", "slow"]
    : ["Up to date", "good"];
}

function show(status) {
  const { mapping } = status;
  if (mapping) {
    if (total(mapping.received) > (received ?? Infinity) || mapping.queued) heardAt = seconds();
    received = total(mapping.received);
  }
  refill($("gauges"), mapping && gauges(mapping), figure("Updates", rounded(status.last_delta)));
  refill($("alerts"), mapping && alerts(mapping));
  setState(...stateOf(status));
}

function showFailure(error) {
  const since = answeredAt ? ` The plan is as it was at ${answeredAt.toLocaleTimeString()}.` : "";
  const enter = error.kind === "token" && button("Enter token", () => askForToken("read"), { class: "link" });
  fill($("gauges"));
  refill($("alerts"), alert(error.message + since, enter));
  setState({ silent: "Not answering", token: "Token needed" }[error.kind] ?? "Offline", "bad");
}

export async function watchStatus() {
  for (;;) {
    const siteWhenAsked = head.site;
    const { status, error } = await ask("status", {}, { seconds: PATIENCE }).then(
      (status) => ({ status }),
      (error) => ({ error }),
    );
    const wasCutOff = document.body.classList.contains("cut-off");
    document.body.classList.toggle("cut-off", Boolean(error));
    if (error) showFailure(error);
    else {
      answeredAt = new Date();
      show(status);
      emit("status", { ...status, siteWhenAsked });
      if (wasCutOff) emit("reconnected");
    }
    await pause(1);
  }
}
