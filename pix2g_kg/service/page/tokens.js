// The read and the write token. Each is kept apart, and for this tab only, so a mistyped one costs no other.

import { $, fill, onSubmit } from "./dom.js";

const REASONS = { read: "Enter the read or the write token.", write: "Corrections need the write token." };
let asking = null;
/** After Cancel, the page's own requests must not open the dialog again and again. */
export let readingDeclined = false;

/** `need` is "read" or "write". Whoever opened the page with the write token needs no other. */
export const tokenFor = (need) => sessionStorage[`${need} token`] ?? sessionStorage["read token"];

/** Resolves to whether a token was given. */
export function askForToken(need) {
  asking ??= new Promise((resolve) => {
    const key = `${need} token`;
    fill($("login-reason"), sessionStorage[key] && "That token was not accepted. ", REASONS[need]);
    delete sessionStorage[key];
    $("login").returnValue = $("token").value = "";
    $("login").onclose = () => {
      const isGiven = $("login").returnValue === "given";
      if (isGiven) sessionStorage[key] = $("token").value.trim();
      if (need === "read") readingDeclined = !isGiven;
      asking = null;
      resolve(isGiven);
    };
    $("login").showModal();
  });
  return asking;
}

onSubmit($("login").querySelector("form"), () => $("login").close("given"));
$("login-cancel").onclick = () => $("login").close();
