// What a person can do to a record: pin, approve, correct and forget it.

import { go } from "./address.js";
import { call, reason } from "./api.js";
import { choices, fill, find, h, part } from "./dom.js";
import { SUMMARY, TYPES, counted, visible } from "./format.js";
import { awaitsApproval } from "./marks.js";

/** @param {FullRecord} record */
export function actionBar(record) {
  const { id } = record;
  const error = h("p", { class: "error", role: "alert" });
  const slot = h("div");

  /** @param {() => Promise<unknown>} action */
  const attempt = (action) => async (/** @type {Event} */ event) => {
    event.preventDefault();
    try {
      fill(error);
      await action();
    } catch (failure) {
      fill(error, reason(failure));
    }
  };
  const close = () => {
    if (slot.contains(document.activeElement)) part("record").focus();
    fill(slot);
    go(location.href, true);
  };
  const amend = (/** @type {object} */ change) => call("PATCH", "record", { id }, change).then(close);
  const button = (/** @type {string} */ key, /** @type {string} */ label, /** @type {() => any} */ action, tone = "") =>
    h("button", { "data-key": key, class: tone, onclick: attempt(action) }, label);

  /**
   * @param {() => Promise<unknown>} submit
   * @param {HTMLElement} confirm
   * @param {...import("./dom.js").Child} fields
   */
  const ask = (submit, confirm, ...fields) => {
    const cancel = h("button", { type: "button", onclick: close }, "Cancel");
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Escape") return;
      event.stopPropagation();
      close();
    };
    const buttons = h("div", { class: "buttons" }, confirm, cancel);
    fill(slot, h("form", { onsubmit: attempt(submit), onkeydown }, ...fields, buttons));
    (find("input", slot) ?? cancel).focus();
  };

  const correct = () => {
    const summary = SUMMARY.filter(([field]) => record[field]).map(([field, label]) => `${label}: ${record[field]}`);
    const facts = record.facts.filter((fact) => !record.narrative.includes(fact));
    const title = h("input", { value: record.title, required: true });
    const text = h("textarea", { rows: 8 }, [...summary, ...facts, record.narrative].join("\n").trim());
    const type = h(
      "select",
      {},
      ...choices(
        TYPES.map((name) => [name, name]),
        record.type,
      ),
    );
    /** @type {Record<string, string>} */
    const before = { title: title.value, text: text.value, type: type.value };
    const save = () => {
      const after = Object.entries({ title: title.value, text: text.value, type: type.value });
      const changes = after.filter(([name, value]) => value !== before[name]);
      return changes.length ? amend(Object.fromEntries(changes)) : Promise.resolve(close());
    };
    ask(
      save,
      h("button", { class: "primary" }, "Save"),
      h("label", {}, "Title", title),
      h("label", {}, "Text", text),
      record.kind === "observation" && h("label", {}, "Type", type),
      h("p", { class: "quiet" }, "A corrected record counts as your own words, so every session starts with it."),
    );
  };

  const forget = async () => {
    /** @type {{ records: number, turns: number, sample: Brief[] }} */
    const { records, turns, sample } = await call("GET", "forgetting", { id });
    const events = turns > 0 ? " and the raw events of the turn" : "";
    ask(
      () => call("DELETE", "forgetting", { id }).then(close),
      h("button", { class: "danger" }, "Forget for good"),
      h("p", {}, `This erases ${counted(records, "record")}${events}. It cannot be undone.`),
      records > 1 && h("ul", { class: "facts" }, ...sample.map(({ title }) => h("li", {}, visible(title)))),
    );
  };

  const buttons = h(
    "div",
    { class: "buttons" },
    awaitsApproval(record) && button("approve", "Approve", () => amend({ approved: true }), "primary"),
    record.approved && !record.pinned && button("approve", "Withdraw approval", () => amend({ approved: false })),
    record.kind === "observation" &&
      button("pin", record.pinned ? "Unpin" : "Pin", () => amend({ pinned: !record.pinned })),
    button("correct", "Correct", correct),
    Boolean(record.superseded_by) && button("current", "Make current", () => amend({ current: true })),
    button("forget", "Forget", forget),
  );
  return h("div", { class: "actions" }, buttons, slot, error);
}
