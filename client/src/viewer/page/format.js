// Numbers and times in words.

const NUMBER = new Intl.NumberFormat("en");
const CLOCK = new Intl.DateTimeFormat("en", { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat("en-GB", { weekday: "short", day: "numeric", month: "short", year: "numeric" });

export const TYPES = ["decision", "bugfix", "feature", "refactor", "discovery", "change"];

/** @type {[SummaryField, string][]} */
export const SUMMARY = [
  ["request", "Request"],
  ["investigated", "Investigated"],
  ["learned", "Learned"],
  ["completed", "Completed"],
  ["next_steps", "Next steps"],
];

/** @param {number} value */
export const number = (value) => NUMBER.format(value);

/**
 * @param {number} count
 * @param {string} one
 */
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/** @param {string} at */
export const clock = (at) => CLOCK.format(new Date(at));

/** @param {string} at */
export const moment = (at) => `${dayName(at)}, ${clock(at)}`;

/**
 * The local day, as 2026-03-31.
 * @param {string | Date} at
 */
export function day(at) {
  const date = new Date(at);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** @param {number} days */
export function daysAgo(days) {
  const date = new Date();
  date.setDate(date.getDate() - days);
  date.setHours(0, 0, 0, 0);
  return date;
}

/** @param {string} at */
export function dayName(at) {
  const names = { [day(daysAgo(0))]: "Today", [day(daysAgo(1))]: "Yesterday" };
  return names[day(at)] ?? DATE.format(new Date(at)).replace(",", "");
}

/**
 * Without the controls that reorder a line or hide a message from the person who approves it.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{Bidi_Control}\u{e0000}-\u{e007f}]/gu, "");
}
