// The form that corrects a record. What is typed in it is never dropped without a question.

import { Failure, call } from "./api.js";
import { ask, attempt, complaintLine } from "./dialog.js";
import { choices, h } from "./dom.js";
import { SUMMARY, TYPES } from "./format.js";

/** @type {{ form: HTMLElement, changes: () => object } | null} */
let draft = null;

export const isEditing = () => Boolean(draft?.form.isConnected);

export const hasUnsavedWords = () => isEditing() && Object.keys(draft?.changes() ?? {}).length > 0;

/** Resolves to whether the form may go. */
export async function mayDiscard() {
  return !hasUnsavedWords() || ask("Discard your correction?", "Discard", h("p", {}, "It has not been saved."));
}

/** @param {FullRecord} record */
function textOf(record) {
  const summary = SUMMARY.filter(([field]) => record[field]).map(([field, label]) => `${label}: ${record[field]}`);
  const facts = record.facts.filter((fact) => !record.narrative.includes(fact.replace(/…$/, "")));
  return [...summary, ...facts, record.narrative].join("\n").trim();
}

/**
 * @param {FullRecord} record
 * @param {() => void} close Called once the correction is saved or given up.
 */
export function editor(record, close) {
  const fields = {
    title: h("input", { value: record.title, required: true }),
    text: h("textarea", { rows: 16 }, textOf(record)),
    type: h("select", {}, ...choices(TYPES, record.type)),
  };
  const values = () => Object.entries(fields).map(([name, field]) => [name, field.value]);
  const before = Object.fromEntries(values());
  const changes = () => Object.fromEntries(values().filter(([name, value]) => value !== before[name]));
  const complaints = complaintLine();

  const save = async () => {
    if (!hasUnsavedWords() || (await saveOver(record, changes()))) close();
  };
  const cancel = attempt(complaints, async () => (await mayDiscard()) && close());
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    event.stopPropagation();
    cancel(event);
  };
  const form = h(
    "form",
    { onsubmit: attempt(complaints, save), onkeydown },
    h("label", {}, "Title", fields.title),
    h("label", {}, "Text", fields.text),
    record.kind === "observation" && h("label", {}, "Type", fields.type),
    h("p", { class: "quiet" }, "A corrected text counts as your own words, so every session starts with it."),
    h(
      "div",
      { class: "buttons" },
      h("button", { class: "primary" }, "Save"),
      h("button", { type: "button", onclick: cancel }, "Cancel"),
    ),
    complaints,
  );
  draft = { form, changes };
  return form;
}

/**
 * Resolves to whether it was saved. If the record has changed since `seen`, the person is shown how, and decides.
 * @param {FullRecord} seen
 * @param {object} changes
 * @returns {Promise<boolean>}
 */
async function saveOver({ id, version }, changes) {
  try {
    await call("PATCH", "record", { id }, { ...changes, version });
    return true;
  } catch (error) {
    if (!(error instanceof Failure) || error.status !== 409) throw error;
    /** @type {FullRecord | undefined} */
    const newer = (await call("GET", "record", { id }))?.record;
    if (!newer || newer.version === version) throw error;
    const agreed = await ask(
      "Save over a newer edit?",
      "Save over it",
      h("p", {}, "This record has changed since you began. It now says:"),
      h("div", { class: "effects given" }, h("b", {}, newer.title), h("span", {}, textOf(newer))),
    );
    return agreed && saveOver(newer, changes);
  }
}
