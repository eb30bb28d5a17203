// The Download menu.

import { request, tables } from "./api.js";
import { $, button, complain, fill, html, toast } from "./dom.js";

const TIME_LIMIT = 600; // Seconds.

async function download(extension, isPlan) {
  $("downloads").hidePopover();
  const cancelled = new AbortController();
  toast(`Writing site${extension}…`, { seconds: 0, action: button("Cancel", () => cancelled.abort()) });
  const measurements = isPlan && $("with-measurements").checked;
  const read = async (reply) => [await reply.blob(), reply.headers.get("Content-Disposition").split('"')[1]];
  try {
    const options = { seconds: TIME_LIMIT, signal: cancelled.signal };
    const [blob, name] = await request(`export?name=site${extension}&measurements=${measurements}`, read, options);
    const href = URL.createObjectURL(blob);
    html("a", { href, download: name }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
    toast("");
  } catch (error) {
    if (cancelled.signal.aborted) toast("");
    else complain(error);
  }
}

function choice([extension, { meaning, is_plan }]) {
  const text = [html("span", { class: "name" }, meaning), html("code", { class: "hint" }, extension)];
  return button(text, () => download(extension, is_plan), { class: "item" });
}
fill($("formats"), Object.entries(tables.formats).map(choice));
