// Charts, as plain elements.

import { link } from "./address.js";
import { h } from "./dom.js";
import { TYPES, counted, day, dayName, daysAgo, number } from "./format.js";

export const CHART_DAYS = 30;

/** @param {DayCount[]} counts */
const sum = (counts) => counts.reduce((total, { count }) => total + count, 0);

/**
 * How full something is.
 * @param {number} value
 * @param {number} most
 * @param {string} label
 */
export function gauge(value, most, label) {
  const level = h("span", { class: value >= most ? "full" : null });
  level.style.width = `${Math.min(100, (100 * value) / Math.max(1, most))}%`;
  const range = { "aria-valuenow": value, "aria-valuemax": most, "aria-label": label };
  return h("div", { class: "gauge", role: "meter", ...range }, level);
}

/**
 * A column for each day, stacked by type, that leads to the day's records.
 * @param {DayCount[]} counts
 */
export function activityChart(counts) {
  const days = Array.from({ length: CHART_DAYS }, (_, at) => day(daysAgo(CHART_DAYS - 1 - at)));
  const ofDay = days.map((date) => counts.filter((count) => count.day === date));
  const top = 2 * Math.ceil(Math.max(1, ...ofDay.map(sum)) / 2);
  const name = (/** @type {string} */ date) => dayName(`${date}T12:00`);
  const columns = days.map((date, at) => {
    const stack = TYPES.flatMap((type) => ofDay[at].filter((count) => count.type === type));
    const pieces = stack.map(({ type, count }) => {
      const piece = h("span", { "data-type": type });
      piece.style.height = `${(100 * count) / top}%`;
      return piece;
    });
    const title = `${name(date)}: ${stack.map(({ type, count }) => `${number(count)} ${type}`).join(", ")}`;
    const href = link({ since: date, until: date }, "/");
    return stack.length ? h("a", { href, title, "aria-label": title }, ...pieces) : h("span");
  });
  const legend = TYPES.map((type) =>
    h(
      "a",
      { class: "type", "data-type": type, href: link({ type }, "/") },
      type,
      h("b", {}, number(sum(counts.filter((count) => count.type === type)))),
    ),
  );
  return h(
    "figure",
    { class: "chart", "aria-label": `${counted(sum(counts), "observation")} in ${CHART_DAYS} days` },
    h("div", { class: "scale" }, ...[top, top / 2, 0].map((value) => h("span", {}, number(value)))),
    h("div", { class: "columns" }, ...columns),
    h("div", { class: "dates" }, ...[0, 15, CHART_DAYS - 1].map((at) => h("span", {}, name(days[at])))),
    h("figcaption", {}, ...legend),
  );
}
