// What a person can do to the open record: approve, pin, correct, hide and forget it.

import { redraw } from "./address.js";
import { call } from "./api.js";
import { attempt, complaintLine } from "./dialog.js";
import { fill, find, h, part } from "./dom.js";
import { editor } from "./editor.js";
import { forget } from "./forgetting.js";
import { awaitsApproval } from "./marks.js";

/** @param {FullRecord} record */
export function actionBar(record) {
  const { id, version } = record;
  const complaints = complaintLine();
  const slot = h("div");

  const amend = (/** @type {object} */ change) => () => call("PATCH", "record", { id }, change).then(redraw);
  /** @type {(key: string, label: string, action: () => unknown, tone?: string) => HTMLElement} */
  const button = (key, label, action, tone) =>
    h("button", { "data-key": key, class: tone, onclick: attempt(complaints, action) }, label);

  const closeEditor = () => {
    part("record").focus();
    fill(slot);
    buttons.hidden = false;
    redraw();
  };
  const correct = () => {
    buttons.hidden = true;
    find("input", fill(slot, editor(record, closeEditor)))?.focus();
  };

  const buttons = h(
    "div",
    { class: "buttons" },
    // With the version, words that have changed since they were read are not approved.
    awaitsApproval(record) && button("approve", "Approve", amend({ approved: true, version }), "primary"),
    record.kind === "observation" && button("pin", record.pinned ? "Unpin" : "Pin", amend({ pinned: !record.pinned })),
    button("correct", "Correct", correct),
    Boolean(record.superseded_by) && button("current", "Make current", amend({ current: true })),
    button("hide", record.hidden ? "Unhide" : "Hide", amend({ hidden: !record.hidden })),
    button("forget", "Forget", () => forget([id]).then(redraw)),
    record.approved && !record.pinned && button("withdraw", "Withdraw approval", amend({ approved: false })),
  );
  return h("div", { class: "actions" }, buttons, slot, complaints);
}
