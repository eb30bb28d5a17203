// Requests to the service. The token travels in a header and is kept for this tab only, so no cookie can be abused.

import { $, fill, onSubmit } from "./dom.js";

export const tables = await (await fetch("page/tables.json")).json();

let asking;
function askForToken(needsWrite) {
  const rejected = sessionStorage.token ? "That token was not accepted for this. " : "";
  fill($("login-reason"), rejected + (needsWrite ? "Corrections need the write token." : "Enter the read or write token."));
  asking ??= new Promise((resolve) => {
    $("login").returnValue = $("token").value = "";
    $("login").onclose = () => {
      asking = null;
      resolve($("login").returnValue === "given");
    };
    $("login").showModal();
  });
  return asking;
}
onSubmit($("login").querySelector("form"), () => {
  sessionStorage.token = $("token").value.trim();
  $("login").close("given");
});

export async function request(path, options = {}, { writes = false } = {}) {
  const token = sessionStorage.token;
  const reply = await fetch(`v1/${path}`, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (reply.ok) return reply;
  const refused = reply.status === 401 || (reply.status === 403 && writes);
  if (refused && (token !== sessionStorage.token || (await askForToken(writes)))) {
    return request(path, options, { writes });
  }
  const body = await reply.json().catch(() => ({}));
  throw new Error(body.detail ?? `The service answered ${reply.status}.`);
}

export const get = async (path) => (await request(path)).json();
export const ask = async (name, body = {}, access = {}) =>
  (await request(name, { method: "POST", body: JSON.stringify(body) }, access)).json();
