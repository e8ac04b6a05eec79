// Records as rows, grouped by day and session.

import { link, parameter } from "./address.js";
import { sessionLink } from "./conversation.js";
import { arrange, h } from "./dom.js";
import { clock, day, dayName, visible } from "./format.js";
import { marks, typeMark } from "./marks.js";
import { tickBox } from "./selection.js";

/**
 * @param {Brief} record
 * @param {string} when
 * @param {string[]} words To highlight.
 */
export function row(record, when = clock(record.created_at), words = []) {
  const { id, title, fragment } = record;
  const rest = fragment?.startsWith(title) ? fragment.slice(title.length).replace(/^[.\s]+/, "") : fragment;
  const current = parameter("record") === String(id) && "true";
  return h(
    "a",
    { class: "row", href: link({ record: id }), "data-record": id, "data-key": `row-${id}`, "aria-current": current },
    h("time", { datetime: record.created_at }, when),
    typeMark(record),
    h("span", { class: "headline" }, h("span", { class: "title" }, ...highlighted(title, words)), ...marks(record)),
    rest && h("span", { class: "fragment" }, ...highlighted(rest, words)),
  );
}

/**
 * @param {string} text
 * @param {string[]} words Letters and digits only.
 */
function highlighted(text, words) {
  if (!words.length) return [visible(text)];
  const pieces = visible(text).split(new RegExp(`(?<![a-z0-9])(${words.join("|")})`, "iu"));
  return pieces.map((piece, at) => (at % 2 ? h("mark", {}, piece) : piece));
}

/** @param {Entry} entry */
function sessionHeading({ session, agent, branch, project }) {
  const parts = [!parameter("project") && project, agent, branch].filter((part) => typeof part === "string");
  const name = session && h("a", { href: sessionLink(session, project) }, "Read the session");
  return h("h3", { class: "session" }, visible(parts.join(" · ")) || (!session && "Notes"), name);
}

/**
 * Sessions that ran side by side are kept apart within their day.
 * @param {Entry[]} entries Newest first.
 */
function grouped(entries) {
  const byDay = Map.groupBy(entries, (entry) => day(entry.created_at));
  return [...byDay.values()].map((ofDay) => [
    ...Map.groupBy(ofDay, (entry) => `${entry.project} ${entry.session}`).values(),
  ]);
}

/**
 * A function that shows entries in `list`, and makes only the elements that it does not have yet.
 * @param {HTMLElement} list
 * @param {(entry: Entry) => HTMLElement} [action] A button for each row.
 */
export function lister(list, action) {
  /** @type {(entry: Entry, when: string, words?: string[]) => HTMLElement} */
  const line = (entry, when, words) =>
    h("div", { class: "line" }, tickBox(entry), row(entry, when, words), action?.(entry));
  /** @type {Map<string, HTMLElement>} */
  let made = new Map();
  /**
   * @param {Entry[]} entries
   * @param {{ words: string[] | null, live: boolean }} how With `words` the entries are a ranking, and not grouped.
   */
  return (entries, { words, live }) => {
    const kept = new Map();
    const once = (/** @type {unknown} */ identity, /** @type {() => HTMLElement} */ make) => {
      const key = JSON.stringify(identity);
      const element = made.get(key) ?? make();
      element.classList.toggle("new", live && (!made.has(key) || element.classList.contains("new")));
      kept.set(key, element);
      return element;
    };
    /** @type {(entry: Entry, when: string) => HTMLElement} */
    const timed = (entry, when) => once([entry, when, words], () => line(entry, when, words ?? []));
    const inDay = (/** @type {Entry[][]} */ sessions) => {
      const name = dayName(sessions[0][0].created_at);
      const inSession = (/** @type {Entry[]} */ group) => [
        once([name, group[0].project, group[0].session, parameter("project")], () => sessionHeading(group[0])),
        ...group.map((entry) => timed(entry, clock(entry.created_at))),
      ];
      return [once(name, () => h("h2", { class: "day" }, name)), ...sessions.flatMap(inSession)];
    };
    const ranked = (/** @type {Entry} */ entry) => timed(entry, day(entry.created_at));
    list.classList.toggle("dated", words !== null);
    arrange(list, words ? entries.map(ranked) : grouped(entries).flatMap(inDay));
    made = kept;
  };
}
