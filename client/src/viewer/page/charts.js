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

const chartDays = () => Array.from({ length: CHART_DAYS }, (_, at) => day(daysAgo(CHART_DAYS - 1 - at)));

const nameOf = (/** @type {string} */ date) => dayName(`${date}T12:00`);

/** An even number, so that the middle of the scale is whole. */
const topOf = (/** @type {number[]} */ values) => 2 * Math.ceil(Math.max(1, ...values) / 2);

/**
 * @param {string} type
 * @param {number} share Of the chart's height.
 */
function piece(type, share) {
  const element = h("span", { "data-type": type });
  element.style.height = `${100 * share}%`;
  return element;
}

/**
 * @param {string} label
 * @param {number} top
 * @param {HTMLElement[]} columns One for each of `chartDays`.
 * @param {HTMLElement[]} legend
 */
function chart(label, top, columns, legend) {
  const days = chartDays();
  return h(
    "figure",
    { class: "chart", "aria-label": `${label} in ${CHART_DAYS} days` },
    h("div", { class: "scale" }, ...[top, top / 2, 0].map((value) => h("span", {}, number(value)))),
    h("div", { class: "columns" }, ...columns),
    h("div", { class: "dates" }, ...[0, 15, CHART_DAYS - 1].map((at) => h("span", {}, nameOf(days[at])))),
    h("figcaption", {}, ...legend),
  );
}

/**
 * A column for each day, stacked by type, that leads to the day's records.
 * @param {DayCount[]} counts
 */
export function activityChart(counts) {
  const days = chartDays();
  const ofDay = days.map((date) => counts.filter((count) => count.day === date));
  const top = topOf(ofDay.map(sum));
  const columns = days.map((date, at) => {
    const stack = TYPES.flatMap((type) => ofDay[at].filter((count) => count.type === type));
    const pieces = stack.map(({ type, count }) => piece(type, count / top));
    const title = `${nameOf(date)}: ${stack.map(({ type, count }) => `${number(count)} ${type}`).join(", ")}`;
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
  return chart(counted(sum(counts), "observation"), top, columns, legend);
}

/**
 * The tokens that sessions were given each day, and how often agents came for more.
 * @param {Usage[]} usage
 */
export function usageChart(usage) {
  const top = topOf(usage.map(({ tokens }) => tokens));
  const columns = chartDays().map((date) => {
    const used = usage.find(({ day }) => day === date);
    if (!used) return h("span");
    const uses = `${counted(used.searches, "search", "searches")}, ${counted(used.opens, "record")} opened`;
    const title = `${nameOf(date)}: ${counted(used.tokens, "token")}, ${uses}`;
    return h("span", { title, role: "img", "aria-label": title }, piece("feature", used.tokens / top));
  });
  const total = (/** @type {Exclude<keyof Usage, "day">} */ name) => usage.reduce((all, used) => all + used[name], 0);
  const legend = Object.entries({
    "Tokens given, about": total("tokens"),
    "Times given": total("injections"),
    "Searches by agents": total("searches"),
    "Records they opened": total("opens"),
  }).map(([label, value]) => h("span", {}, label, h("b", {}, number(value))));
  return chart(counted(total("tokens"), "token"), top, columns, legend);
}
