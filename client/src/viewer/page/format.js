// Numbers and times in words.

const NUMBER = new Intl.NumberFormat("en");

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
export const clock = (at) => new Date(at).toTimeString().slice(0, 5);

/** Changes at midnight and with the time zone, when every date on the page must be written again. */
export const calendar = () => `${day(new Date())} ${new Date().getTimezoneOffset()}`;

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
  // An `Intl.DateTimeFormat` would keep the time zone that it was made in.
  const [weekday, month, date, year] = new Date(at).toDateString().split(" ");
  return names[day(at)] ?? `${weekday} ${Number(date)} ${month} ${year}`;
}

/**
 * Without the controls that reorder a line or hide a message from the person who approves it.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{Bidi_Control}\u{e0000}-\u{e007f}]/gu, "");
}

/**
 * The first group of a UUID is enough to tell sessions apart.
 * @param {string} id
 */
export const sessionName = (id) => visible(id).replace(/^([0-9a-f]{8})-.*/, "$1");
