// The form that corrects the chosen node. A field follows the graph until the operator types in it.

import { tables } from "./api.js";
import { alone, correct, send } from "./correcting.js";
import { $, button, field, fill, html, onSubmit, option, problem, refill, toast } from "./dom.js";
import { nodes } from "./graph.js";
import { merge, split } from "./tools.js";

const DOOR_STATES = { open: "Open", shut: "Shut", locked: "Locked", unknown: "Unknown" };
const TYPED = ["Room", "Object", "Place"];
const FIELDS_OF = { retype: ["type"], rename: ["name"], annotate: ["note", "tags"] };
const tagsIn = (text) =>
  text
    .split(",")
    .map((tag) => tag.trim())
    .filter(Boolean);
const valuesOf = ({ name, type, note = "", tags = [] }) => ({ name, type, note, tags: tags.join(", ") });

fill(
  $("room-types"),
  Object.keys(tables.rooms).map((type) => option(type)),
);
fill(
  $("object-types"),
  tables.objects.map((type) => option(type)),
);

export const setDoor = ({ uid, name }, state) => correct("set_door", { uid, state }, `${name} is now ${state}.`);

/** By label, the operation that removes a node. */
const DELETIONS = {
  Room: "delete_room",
  Wall: "delete_wall",
  Door: "delete_opening",
  Window: "delete_opening",
  Object: "delete_object",
  Place: "delete_object",
};

export function deleteButton({ uid, label }) {
  const remove = () => correct(DELETIONS[label], { uid }, `Deleted ${nodes.get(uid)?.name}.`);
  return label in DELETIONS && button(label === "Place" ? "Delete" : "Delete as false", remove, { class: "danger" });
}

function actions({ uid, label, no_go, state }) {
  // These buttons outlive a change of name or outline, so each looks its node up when it is pressed.
  const now = () => nodes.get(uid);
  const setNoGo = (closed) =>
    correct("mark_no_go", { uid, closed }, `${now().name} is now ${closed ? "no-go" : "open to routes"}.`);
  const stateButton = ([each, text]) =>
    button(text, () => setDoor(now(), each), { "aria-pressed": `${each === state}` });
  return [
    label === "Room" && [
      button("Merge…", () => merge(now())),
      button("Split…", () => split(now())),
      button(no_go ? "Allow entry" : "Mark no-go", () => setNoGo(!no_go)),
    ],
    label === "Door" &&
      html(
        "div",
        { class: "segments", role: "group", "aria-label": "State" },
        Object.entries(DOOR_STATES).map(stateButton),
      ),
    deleteButton(now()),
  ];
}

export class Editor {
  #uid;
  #inputs;
  /** What each field held when it last agreed with the graph. */
  #base = {};
  #isSaving = false;
  #actions = html("div", { class: "row wrap" });
  #conflicts = html("div", { class: "messages" });
  #failure = html("div", { class: "messages", role: "alert" });

  constructor(node) {
    this.#uid = node.uid;
    const inputs = (this.#inputs = {
      name: html("input", { required: true, maxlength: 200 }),
      type: html("input", { required: true, list: `${node.label.toLowerCase()}-types` }),
      note: html("textarea", { rows: 1, class: "prose" }),
      tags: html("input", { placeholder: "With commas between" }),
    });
    const form = html(
      "form",
      {},
      this.#actions,
      html(
        "div",
        { class: "row" },
        field("Name", inputs.name),
        TYPED.includes(node.label) && field("Type", inputs.type),
      ),
      field("Note", inputs.note),
      html("div", { class: "row" }, field("Tags", inputs.tags), html("button", { class: "primary" }, "Save")),
      this.#conflicts,
      this.#failure,
    );
    this.element = onSubmit(form, () => alone(() => this.#save()));
    this.follow(node);
  }

  #isEdited = (name) => name in this.#base && this.#inputs[name].value !== this.#base[name].shown;

  #take(name, value) {
    this.#inputs[name].value = value;
    // A field may show a value otherwise, as without its line breaks.
    this.#base[name] = { value, shown: this.#inputs[name].value };
  }

  follow(node) {
    const conflicts = [];
    for (const [name, value] of Object.entries(valuesOf(node))) {
      if (value === this.#base[name]?.value) continue;
      if (!this.#isEdited(name) || this.#inputs[name].value === value) this.#take(name, value);
      else if (!this.#isSaving)
        conflicts.push(
          html("p", { class: "warning" }, `While you typed, the ${name} became “${value}”. Save replaces it.`),
        );
    }
    refill(this.#conflicts, conflicts);
    refill(this.#actions, actions(node));
  }

  async #save() {
    const uid = this.#uid;
    const { name, type, note, tags } = this.#inputs;
    const typed = { name: name.value, type: type.value, note: note.value, tags: tagsIn(tags.value) };
    const steps = Object.entries(FIELDS_OF)
      .map(([operation, fields]) => ({ operation, fields: fields.filter(this.#isEdited) }))
      .filter(({ fields }) => fields.length);
    if (!steps.length) return;
    const saved = [];
    fill(this.#failure);
    toast("");
    this.#isSaving = true;
    try {
      for (const { operation, fields } of steps) {
        await send(operation, { uid, ...Object.fromEntries(fields.map((each) => [each, typed[each]])) });
        saved.push(...fields);
        if (nodes.has(uid)) for (const each of fields) this.#take(each, valuesOf(nodes.get(uid))[each]);
      }
      toast("Saved.");
    } catch (error) {
      const outcome = saved.length
        ? `Only the ${saved.join(" and the ")} ${saved.length > 1 ? "were" : "was"} saved.`
        : error.kind === "refused"
          ? "Nothing was saved."
          : "";
      fill(this.#failure, problem({ message: `${error.message} ${outcome}` })).scrollIntoView({ block: "nearest" });
    }
    this.#isSaving = false;
    if (nodes.has(uid)) this.follow(nodes.get(uid));
  }
}
