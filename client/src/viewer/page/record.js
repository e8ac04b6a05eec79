// The panel that shows one record in full.

import { actionBar } from "./actions.js";
import { go, link, parameter } from "./address.js";
import { call } from "./api.js";
import { code, find, h, painter, part, state } from "./dom.js";
import { SUMMARY, moment, visible } from "./format.js";
import { marks, typeMark } from "./marks.js";
import { row } from "./rows.js";

const ORIGINS = {
  user: "You",
  agent: "The agent",
  external: "Outside text, such as a web page",
  imported: "An import",
};

const panel = part("record");
const paint = painter(panel, (/** @type {[string, Detail | null]} */ [id, detail]) => [
  h("header", {}, h("span", {}, `#${id}`), h("button", { onclick: closeRecord, "data-key": "close" }, "Close")),
  detail ? article(detail) : state("This record is gone", "It was forgotten, or the link is from another memory."),
]);
let open = "";

export function closeRecord() {
  go(link({ record: null }));
}

/** @param {boolean} available */
export async function updateRecord(available) {
  const id = available && /^\d{1,15}$/.test(parameter("record")) ? parameter("record") : "";
  // A change elsewhere must not take away what is being typed.
  if (id && (id !== open || !find("form", panel))) paint([id, await call("GET", "record", { id })]);
  if (!id) paint(["", null]);
  if (id === open) return;
  const leaving = find(`main [data-record="${open}"]`);
  const hadFocus = panel.contains(document.activeElement);
  [panel.hidden, open] = [!id, id];
  for (const marked of document.querySelectorAll("main .row[aria-current]")) marked.removeAttribute("aria-current");
  find(`main [data-record="${id}"]`)?.setAttribute("aria-current", "true");
  panel.scrollTo(0, 0);
  if (id) panel.focus();
  else if (hadFocus) (leaving ?? part("view")).focus();
}

/**
 * @param {string} title
 * @param {...import("./dom.js").Child} children
 */
function section(title, ...children) {
  return children.some(Boolean) && h("section", {}, h("h3", {}, title), ...children);
}

/** @param {string | undefined} text */
function prose(text) {
  const pieces = visible(text ?? "").split(/`([^`\n]+)`/);
  return text && h("p", { class: "prose" }, ...pieces.map((piece, at) => (at % 2 ? code(piece) : piece)));
}

/** @param {Detail} detail */
function article({ record, timeline, successor }) {
  const facts = record.facts.filter((fact) => !record.narrative.includes(fact.replace(/…$/, "")));
  const changed = record.changed_since ?? [];
  const file = (/** @type {string} */ path, /** @type {string} */ use) =>
    h(
      "li",
      {},
      code(visible(path)),
      h("span", { class: "quiet" }, use),
      changed.includes(path) && h("span", { class: "mark warn" }, "changed since"),
    );
  const named = [...record.files_modified, ...record.files_read];
  const files = [
    ...record.files_modified.map((path) => file(path, "modified")),
    ...record.files_read.map((path) => file(path, "read")),
    ...changed.filter((path) => !named.includes(path)).map((path) => file(path, "named")),
  ];
  const source = Object.entries({
    Recorded: moment(record.created_at),
    Origin: ORIGINS[record.origin],
    Project: record.project,
    Branch: record.branch,
    Agent: record.agent,
    Session: record.session,
    Concepts: record.concepts.join(", "),
  }).flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, visible(value))] : []));
  return h(
    "article",
    {},
    h("div", { class: "marks" }, typeMark(record), ...marks(record)),
    h("h2", {}, visible(record.title)),
    actionBar(record),
    successor && section("Replaced by", h("div", { class: "rows compact" }, row(successor))),
    ...SUMMARY.map(([field, label]) => section(label, prose(record[field]))),
    facts.length > 0 && h("ul", { class: "facts" }, ...facts.map((fact) => h("li", {}, visible(fact)))),
    prose(record.narrative),
    section("Files", files.length > 0 && h("ul", { class: "files" }, ...files)),
    section("Source", h("dl", {}, ...source)),
    section(
      "Timeline",
      timeline.length > 1 &&
        h("div", { class: "rows compact" }, ...timeline.map((near) => row({ ...near, fragment: "" }))),
    ),
  );
}
