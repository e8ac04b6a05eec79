// Questions that come before anything is lost, and buttons that act once.

import { reason } from "./api.js";
import { fill, h } from "./dom.js";

/**
 * Resolves to whether the person agreed. Escape, and Enter on arrival, both decline.
 * @param {string} title
 * @param {string | HTMLButtonElement} agreement The words on the button that agrees, or the button.
 * @param {...import("./dom.js").Child} explanation
 * @returns {Promise<boolean>}
 */
export function ask(title, agreement, ...explanation) {
  const agree = typeof agreement === "string" ? h("button", { class: "danger" }, agreement) : agreement;
  const cancel = h("button", { autofocus: true }, "Cancel");
  const buttons = h("div", { class: "buttons" }, cancel, agree);
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), ...explanation, buttons);
  agree.addEventListener("click", () => dialog.close("agreed"));
  cancel.addEventListener("click", () => dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "agreed");
    }),
  );
}

/** A question can quote memory, so it must not outlast a lock. */
export function declineAll() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * The second click of a double click lands on whatever the first one put in the button's place.
 * @param {MouseEvent} event
 */
export function dropRepeatedClick(event) {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

/**
 * A listener that runs `action`, unless it is still running, and says in `complaints` why it failed.
 * @param {HTMLElement} complaints
 * @param {() => unknown} action
 */
export function attempt(complaints, action) {
  let running = false;
  return async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (running) return;
    running = true;
    fill(complaints);
    try {
      await action();
    } catch (failure) {
      fill(complaints, reason(failure));
    } finally {
      running = false;
    }
  };
}

export const complaintLine = () => h("p", { class: "error", role: "alert" });
