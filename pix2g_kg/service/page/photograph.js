// An object's best photograph.

import { ask } from "./api.js";
import { html } from "./dom.js";

/** An element that stays hidden unless there is a photograph. The service gives a plan instead, as a PNG. */
export function photograph({ uid, name, colour }) {
  if (!colour) return null; // No image has shown it.
  const frame = html("div", { hidden: true });
  const show = ({ media_type, data }) => {
    if (media_type !== "image/jpeg") return;
    const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
    const src = URL.createObjectURL(new Blob([bytes], { type: media_type }));
    frame.append(
      html("img", { src, class: "photograph", alt: `Photograph of ${name}`, onload: () => URL.revokeObjectURL(src) }),
    );
    frame.hidden = false;
  };
  ask("picture", { uid }).then(show, () => {});
  return frame;
}
