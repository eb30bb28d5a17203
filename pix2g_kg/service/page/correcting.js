// Sends corrections, one at a time, and says how each went.

import { ask } from "./api.js";
import { $, button, complain, emit, on, pause, toast } from "./dom.js";
import { head } from "./graph.js";

export let writable = false;
let isBusy = false;

/** Resolves to the correction's id once the plan shows it. */
export async function send(name, body) {
  const answer = await ask(name, body, { need: "write" }).catch((error) => {
    const isUnsure = ["silent", "unreachable"].includes(error.kind);
    if (isUnsure) error.message += " Look under Corrections to see whether this one was made.";
    throw error;
  });
  // The correction is made, so a failure from here on only means that the plan shows it later.
  const { last_delta } = await ask("status", {}, { seconds: 3 }).catch(() => ({ last_delta: 0 }));
  for (let tries = 0; head.seq < last_delta && tries < 100; tries++) await pause(0.02);
  emit("corrected");
  return answer.id;
}

/** Runs `work` unless another correction is still on its way. Resolves to what `work` does. */
export async function alone(work) {
  if (isBusy) return undefined;
  isBusy = true;
  document.body.classList.add("saving");
  const slow = setTimeout(toast, 700, "Saving…", { seconds: 0 });
  try {
    return await work();
  } finally {
    clearTimeout(slow);
    if ($("toast").textContent === "Saving…") toast("");
    document.body.classList.remove("saving");
    isBusy = false;
  }
}

/** Resolves to whether it was made. `done` is what to say then. */
export const correct = (name, body, done) =>
  alone(async () => {
    try {
      const id = await send(name, body);
      toast(done, { action: name !== "undo" && button("Undo", () => undo(id)) });
      return true;
    } catch (error) {
      complain(error);
      return false;
    }
  });

export const undo = (id) => correct("undo", { id }, "Undone.");

on("status", ({ mapping, site }) => {
  const wasWritable = writable;
  writable = Boolean(mapping && site);
  if (writable !== wasWritable) emit("writable", writable);
});
