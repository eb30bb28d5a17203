// An object's best photograph.

import { html } from "./dom.js";

export function photograph(node) {
  return node.label === "Object" && html("div", { hidden: true });
}
