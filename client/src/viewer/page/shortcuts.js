// The keyboard: / to search, j and k or the arrows to move through records, x to select one, Escape to close one.

import { parameter } from "./address.js";
import { find } from "./dom.js";
import { closeRecord } from "./record.js";

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof HTMLElement)) return;
  if (target.closest("dialog")) return;
  const typing = target.matches("input:not([type=checkbox]), textarea, select");
  const arrows = target.matches("main .row, #search");
  if (key === "Escape" && !typing && parameter("record")) closeRecord();
  else if (key === "x" && target.matches(".line > .row")) find("input", target.parentElement ?? target)?.click();
  else if (key === "/" && !typing) find("#search")?.focus();
  else if ((key === "j" && !typing) || (key === "ArrowDown" && arrows)) step(target, 1);
  else if ((key === "k" && !typing) || (key === "ArrowUp" && arrows)) step(target, -1);
  else return;
  event.preventDefault();
}

/**
 * @param {HTMLElement} from
 * @param {1 | -1} direction
 */
function step(from, direction) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("main .row")]);
  const reading = from.closest("#record") && find("main .row[aria-current]");
  const beside = from.closest(".line")?.querySelector("a");
  const next = rows[rows.indexOf(reading || beside || from) + direction];
  if (!next) return direction < 0 && !reading && find("#search")?.focus();
  next.focus();
  if (reading) next.click();
}
