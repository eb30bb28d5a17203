// Requests to the service. Each has a time limit, and fails with a sentence meant for an operator.

import { askForToken, readingDeclined, tokenFor } from "./tokens.js";

export const tables = await (await fetch("page/tables.json")).json();

const TIME_LIMIT = 40; // Seconds. The service gives up on its own work sooner, and says why.
const ABOUT_THE_COMMAND_LINE = /`pix2g |(^|\s)--[a-z]|PIX2G_/;

/** `kind` is "unreachable", "silent", "token", "unmapped" or "refused". `body` is what the service said. */
class Failure extends Error {
  constructor(kind, message, body = {}) {
    super(message);
    Object.assign(this, { kind, body });
  }
}

/** The service also speaks to programmers. What it tells them to type is left out here. */
export function inPlainWords(message) {
  const sentences = message.split(/(?<=[.?]) (?=[A-Z])/).filter((sentence) => !ABOUT_THE_COMMAND_LINE.test(sentence));
  const text = sentences.join(" ") || "The server is not set up for this. Ask whoever runs it.";
  return text[0].toUpperCase() + text.slice(1).replace("ask with `optimistic`", "tick Optimistic");
}

async function refusal(reply) {
  const body = await reply.json().catch(() => ({}));
  if (body.detail?.startsWith?.("there is no site in")) return new Failure("unmapped", "Nothing is mapped yet.");
  if (typeof body.detail === "string") return new Failure("refused", inPlainWords(body.detail), body);
  // A proxy answers so when the service behind it is down.
  if (reply.status > 500) return new Failure("unreachable", "The server cannot be reached.");
  return new Failure("refused", "The server met a fault. Its log says more.");
}

/** Resolves to what `read` makes of the reply, since a link can also stall halfway through one. */
export async function request(path, read, { body, need = "read", seconds = TIME_LIMIT, signal } = {}) {
  for (;;) {
    const token = tokenFor(need);
    const timeout = AbortSignal.timeout(seconds * 1000);
    let reply;
    try {
      reply = await fetch(`v1/${path}`, {
        method: body ? "POST" : "GET",
        body: JSON.stringify(body),
        headers: token ? { Authorization: `Bearer ${token}` } : {},
        signal: AbortSignal.any(signal ? [timeout, signal] : [timeout]),
      });
      if (reply.ok) return await read(reply);
    } catch {
      if (timeout.aborted) throw new Failure("silent", `The server did not answer within ${seconds} seconds.`);
      throw new Failure("unreachable", "The server cannot be reached.");
    }
    const needsToken = reply.status === 401 || (reply.status === 403 && need === "write");
    if (!needsToken) throw await refusal(reply);
    if (token !== tokenFor(need)) continue;
    const mayAsk = need === "write" || !readingDeclined;
    if (!(mayAsk && (await askForToken(need)))) throw new Failure("token", `This needs the ${need} token.`);
  }
}

const json = (reply) => reply.json();
export const get = (path, options) => request(path, json, options);
export const getBlob = (path, options) => request(path, (reply) => reply.blob(), options);
export const ask = (name, body = {}, options = {}) => request(name, json, { body, ...options });
