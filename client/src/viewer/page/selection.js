// Many rows at once: ticking them, and hiding, approving or forgetting those that are ticked.

import { redraw } from "./address.js";
import { call } from "./api.js";
import { ask, attempt, complaintLine } from "./dialog.js";
import { h, painter } from "./dom.js";
import { forget } from "./forgetting.js";
import { counted, number, visible } from "./format.js";
import { awaitsApproval } from "./marks.js";

/** @param {Brief} record */
export function tickBox({ id }) {
  return h("input", { type: "checkbox", value: id, "aria-label": `Select #${id}`, "data-key": `tick-${id}` });
}

/** @param {HTMLElement} list It holds a `tickBox` for each row. */
export function selection(list) {
  /** @type {Set<number>} */
  const ticked = new Set();
  /** @type {Entry[]} */
  let entries = [];
  let lastClicked = 0;
  const complaints = complaintLine();
  const buttons = h("div", { class: "buttons" });
  const element = h("div", { class: "selection", role: "toolbar", "aria-label": "Selected rows" }, buttons, complaints);

  const boxes = () => [...list.querySelectorAll("input")];
  const chosen = () => entries.filter(({ id }) => ticked.has(id));

  const sync = () => {
    for (const box of boxes()) box.checked = ticked.has(Number(box.value));
    const records = chosen();
    element.hidden = records.length === 0;
    paint([records.length, entries.length, records.every(({ hidden }) => hidden), records.some(awaitsApproval)]);
  };
  /** @type {(ids: number[], isTicked: boolean) => void} */
  const tick = (ids, isTicked) => {
    for (const id of ids) ticked[isTicked ? "add" : "delete"](id);
    sync();
  };
  const clear = () => tick([...ticked], false);

  /** @type {(records: Entry[], change: object) => Promise<void>} A failure leaves the rest ticked. */
  const amend = async (records, change) => {
    for (const { id } of records) {
      await call("PATCH", "record", { id }, change);
      ticked.delete(id);
    }
    clear();
    redraw();
  };
  const approve = async () => {
    const waiting = chosen().filter(awaitsApproval);
    const agreed = await ask(
      `Approve ${counted(waiting.length, "record")}?`,
      h("button", { class: "primary" }, "Approve"),
      h("p", {}, "Sessions will be given their whole text."),
      h("ul", { class: "effects" }, ...waiting.map(({ title }) => h("li", {}, visible(title)))),
    );
    if (agreed) await amend(waiting, { approved: true });
  };
  const forgetChosen = async () => {
    if (await forget(chosen().map(({ id }) => id))) clear();
    redraw();
  };

  const listeners = {
    hide: attempt(complaints, () => amend(chosen(), { hidden: true })),
    unhide: attempt(complaints, () => amend(chosen(), { hidden: false })),
    approve: attempt(complaints, approve),
    forget: attempt(complaints, forgetChosen),
    all: () =>
      tick(
        entries.map(({ id }) => id),
        true,
      ),
    clear,
  };
  /** @type {(name: keyof typeof listeners, label: string, tone?: string) => HTMLElement} */
  const button = (name, label, tone) => h("button", { onclick: listeners[name], class: tone, "data-key": name }, label);
  const paint = painter(buttons, (/** @type {[number, number, boolean, boolean]} */ [count, all, hidden, waits]) => [
    h("b", {}, `${number(count)} selected`),
    hidden ? button("unhide", "Unhide") : button("hide", "Hide"),
    waits && button("approve", "Approve"),
    button("forget", "Forget"),
    count < all && button("all", `Select all ${number(all)} shown`, "plain"),
    button("clear", "Select none", "plain"),
  ]);

  list.addEventListener("click", ({ target, shiftKey }) => {
    if (!(target instanceof HTMLInputElement)) return;
    const order = boxes().map((box) => Number(box.value));
    const here = order.indexOf(Number(target.value));
    const there = shiftKey && order.includes(lastClicked) ? order.indexOf(lastClicked) : here;
    lastClicked = order[here];
    tick(order.slice(Math.min(here, there), Math.max(here, there) + 1), target.checked);
  });

  /** @param {Entry[]} shown A row that has left the list is no longer ticked, so nothing unseen is acted on. */
  const follow = (shown) => {
    entries = shown;
    const present = new Set(shown.map(({ id }) => id));
    tick(
      [...ticked].filter((id) => !present.has(id)),
      false,
    );
  };
  follow([]);
  return { element, follow };
}
