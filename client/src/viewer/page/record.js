// The panel that shows one record in full.

import { actionBar } from "./actions.js";
import { go, link, parameter } from "./address.js";
import { call } from "./api.js";
import { message, sessionLink } from "./conversation.js";
import { code, find, h, painter, part, state } from "./dom.js";
import { isEditing } from "./editor.js";
import { clock, day, moment, visible } from "./format.js";
import { marks, typeMark } from "./marks.js";
import { prose } from "./prose.js";
import { row } from "./rows.js";

const ORIGINS = {
  user: "You",
  agent: "The agent",
  external: "Outside text, such as a web page",
  imported: "An import",
};

const panel = part("record");
const paint = painter(panel, (/** @type {[string, Detail | null]} */ [id, detail]) => [
  h(
    "header",
    {},
    h("span", {}, `#${id}`),
    h("button", { onclick: toggleWidth, "data-key": "widen" }, "Full width"),
    h("button", { onclick: closeRecord, "data-key": "close" }, "Close"),
  ),
  detail ? article(detail) : state("This record is gone", "It was forgotten, or the link is from another memory."),
]);
let open = "";
let toCorrect = "";

function toggleWidth() {
  go(link({ wide: parameter("wide") ? null : 1 }), true);
}

/** @param {number} id */
export function openToCorrect(id) {
  toCorrect = String(id);
  go(link({ record: id }));
}

export function closeRecord() {
  go(link({ record: null, wide: null }));
}

/**
 * @param {URL} address The one that is being drawn. A newer one may not yet have been asked about an unsaved correction.
 * @param {boolean} available
 */
export async function updateRecord(address, available) {
  const named = address.searchParams.get("record") ?? "";
  const id = available && /^\d{1,15}$/.test(named) ? named : "";
  const detail = id ? await call("GET", "record", { id }) : null;
  // A change elsewhere must not take away what is being typed.
  if (id !== open || !isEditing()) paint([id, detail]);
  panel.classList.toggle("wide", Boolean(parameter("wide")));
  find("[data-key=widen]", panel)?.setAttribute("aria-pressed", String(Boolean(parameter("wide"))));
  if (id !== open) turnTo(id);
  if (id === toCorrect && !isEditing()) find("[data-key=correct]", panel)?.click();
  if (id === toCorrect) toCorrect = "";
}

/** @param {string} id Empty to close the panel. */
function turnTo(id) {
  const leaving = find(`main [data-record="${open}"]`);
  const hadFocus = panel.contains(document.activeElement);
  panel.hidden = !id;
  open = id;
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

/** @param {Brief} record */
function datedRow(record) {
  return row({ ...record, fragment: "" }, `${day(record.created_at)} ${clock(record.created_at)}`);
}

/** @param {Detail} detail */
function conversation({ record, before, after }) {
  const { session, project } = record;
  const here = before.length + after.length > 0 && h("p", { class: "here" }, "This record");
  return section(
    "Conversation",
    here && h("div", { class: "conversation" }, ...before.map(message), here, ...after.map(message)),
    session && h("a", { href: sessionLink(session, project, record.created_at) }, "Read the whole session"),
  );
}

/** @param {Detail} detail */
function article(detail) {
  const { record, title, sections, facts, narrative, timeline, successor } = detail;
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
    h("h2", {}, visible(title)),
    actionBar(record),
    successor && section("Replaced by", h("div", { class: "rows compact timed" }, datedRow(successor))),
    facts.length > 0 && h("ul", { class: "facts" }, ...facts.map((fact) => h("li", {}, prose(fact)))),
    prose(narrative),
    ...sections.map(([label, text]) => section(label, prose(text))),
    conversation(detail),
    section("Files", files.length > 0 && h("ul", { class: "files" }, ...files)),
    section("Source", h("dl", {}, ...source)),
    section("Timeline", timeline.length > 1 && h("div", { class: "rows compact timed" }, ...timeline.map(datedRow))),
  );
}
