// Elements are only ever made here, from attributes and text nodes, so no name can become markup.

export const $ = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(3)) if (child || child === 0) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

/** Leaves the elements alone if nothing differs, so that a live update does not swallow a click or the focus. */
export function refill(element, ...children) {
  const fresh = fill(element.cloneNode(), ...children);
  if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.childNodes);
}

/** The second click of a double click does nothing, since by then another button may have taken this one's place. */
export const button = (text, action, attributes = {}) =>
  html("button", { type: "button", onclick: (event) => event.detail < 2 && action(), ...attributes }, text);
export const field = (name, input) => html("label", {}, name, input);
export const option = (value, text) => html("option", { value }, text);
export const hint = (...text) => html("p", { class: "hint" }, text);
export const problem = (error) => html("p", { class: "problem" }, error.message);
export const figure = (name, value, attributes = {}) =>
  html("div", attributes, html("dt", {}, name), html("dd", {}, value));
export const rounded = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
export const coordinates = (point) => point.map((value) => value.toFixed(2)).join(", ");

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
  return form;
}

let toastTimer;
/** With no seconds it stays until the next one. Empty text hides it. */
export function toast(text, { seconds = 6, action = null, isBad = false } = {}) {
  clearTimeout(toastTimer);
  fill($("toast"), html("span", {}, text), action).hidden = !text;
  $("toast").classList.toggle("bad", isBad);
  if (text && seconds) toastTimer = setTimeout(toast, seconds * 1000, "");
}
export const complain = (error) =>
  toast(error.message, { seconds: 12, isBad: true, action: button("Close", () => toast("")) });

const tabs = [...document.querySelectorAll("[role=tab]")];
export let currentTab = "site";
export function openTab(name) {
  currentTab = name;
  for (const tab of tabs) {
    const panel = $(tab.getAttribute("aria-controls"));
    panel.hidden = panel.id !== name;
    tab.setAttribute("aria-selected", !panel.hidden);
  }
  emit("tab", name);
}
for (const tab of tabs) tab.onclick = () => openTab(tab.getAttribute("aria-controls"));

const events = new EventTarget();
export const on = (name, listener) => events.addEventListener(name, (event) => listener(event.detail));
export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
