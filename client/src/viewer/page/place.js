// The reader's place in a list: held while rows come and go, and kept in the history for a reload and for Back.

import { find, part } from "./dom.js";

/** @typedef {{ id: string, at: string, top: number }[]} Landmarks The rows in sight, and where each stands. */
/** @typedef {{ question: string, rows: number, landmarks: Landmarks }} Place */

const MOST_LANDMARKS = 12;

const timeOf = (/** @type {Element} */ row) => find("time", row)?.getAttribute("datetime") ?? "";

/**
 * At the very top there are none, so that new rows come into sight.
 * @param {HTMLElement} list
 * @returns {Landmarks}
 */
export function landmarks(list) {
  const view = part("view");
  if (view.scrollTop === 0) return [];
  const edge = view.getBoundingClientRect().top;
  const rows = [...list.querySelectorAll(".row")];
  const first = rows.findIndex((row) => row.getBoundingClientRect().top >= edge);
  return rows.slice(first, first + MOST_LANDMARKS).map((row) => ({
    id: row.getAttribute("data-record") ?? "",
    at: timeOf(row),
    top: row.getBoundingClientRect().top,
  }));
}

/**
 * Scrolls the first landmark that is left back to where it stood. One whose time has changed has moved in the list.
 * @param {HTMLElement} list
 * @param {Landmarks} wanted
 */
export function returnTo(list, wanted) {
  for (const { id, at, top } of wanted) {
    const row = find(`.row[data-record="${id}"]`, list);
    if (row && timeOf(row) === at) return part("view").scrollBy(0, row.getBoundingClientRect().top - top);
  }
}

/** @param {Place} place */
export function keepPlace(place) {
  history.replaceState({ place }, "");
}

/**
 * @param {string} question
 * @returns {Place | null}
 */
export function keptPlace(question) {
  return history.state?.place?.question === question ? history.state.place : null;
}
