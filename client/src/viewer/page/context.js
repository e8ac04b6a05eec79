// What the next session or a prompt would be given, and what past sessions were.

import { go, link, parameter } from "./address.js";
import { call } from "./api.js";
import { gauge } from "./charts.js";
import { attempt, complaintLine } from "./dialog.js";
import { arrange, card, debounced, fill, h, painter, state } from "./dom.js";
import { calendar, counted, moment, number, sessionName, visible } from "./format.js";

const PAGE = 20;
/** @type {Record<string, string>} */
const MOMENTS = {
  start: "Session start",
  prompt: "A prompt",
  file: "A file read",
  subagent: "A subagent",
  failure: "A failure",
};

/** @returns {View} */
export function contextView() {
  /** @type {HTMLInputElement} */
  const prompt = h("input", {
    id: "search",
    type: "search",
    placeholder: "Type a prompt to see what it would bring up",
    "aria-label": "Prompt",
    autocomplete: "off",
    maxlength: 2000,
    // The prompt stays out of the address, which the browser keeps in its history.
    oninput: debounced(() => go(location.href, true)),
  });
  const preview = h("div", {}, h("p", { class: "state" }, "Loading…"));
  const paint = painter(preview, previewed);
  const past = pastInjections();

  /** @type {View["update"]} */
  const update = async (_, generation) => {
    const project = parameter("project");
    const typed = prompt.value.trim();
    paint([project ? await call("POST", "preview", {}, { project, prompt: typed || null }) : null, typed]);
    await past.update(project, generation);
  };
  const next = card("What the agent would be given", prompt, preview);
  return { element: h("div", { class: "page pair even" }, next, past.element), update };
}

function pastInjections() {
  const list = h("div");
  const complaints = complaintLine();
  /** @type {Map<string, HTMLElement>} */
  let made = new Map();
  let project = "";
  let pages = 1;
  let loaded = "";

  /** Every page is fetched again, since forgetting takes the text of older entries too. */
  const load = async () => {
    /** @type {AuditEntry[]} */
    const entries = [];
    for (let page = 0; page < pages && entries.length === page * PAGE; page += 1) {
      const question = { class: "injection", project, text: true, limit: PAGE, before: entries.at(-1)?.at };
      entries.push(...(await call("GET", "audit", question)).entries);
    }
    const keyed = entries
      .filter(({ given }) => given)
      .map((entry) => ({ entry, key: JSON.stringify([entry, calendar()]) }));
    // An element is kept, so that one which is unfolded stays so.
    made = new Map(keyed.map(({ entry, key }) => [key, made.get(key) ?? injection(entry)]));
    arrange(
      list,
      made.size ? [...made.values()] : [h("p", { class: "quiet" }, "No session has been given anything yet.")],
    );
    older.hidden = entries.length < pages * PAGE;
  };
  const onclick = attempt(complaints, () => {
    pages += 1;
    return load();
  });
  const older = h("button", { onclick, hidden: true }, "Show older");

  /** @type {(chosen: string, generation: number) => Promise<void>} */
  const update = async (chosen, generation) => {
    const wanted = JSON.stringify([chosen, generation, calendar()]);
    if (wanted === loaded) return;
    if (chosen !== project) pages = 1;
    project = chosen;
    await load();
    loaded = wanted;
  };
  return { element: card("What past sessions were given", list, older, complaints), update };
}

/** @param {number | string} id */
function recordLink(id) {
  return h("a", { href: link({ record: id }), "data-record": id, "data-key": id }, `#${id}`);
}

/**
 * The text as the agent gets it, with its marks.
 * @param {string} text
 */
function verbatim(text) {
  const lines = visible(text)
    .split("\n")
    .map((line) => {
      const [, id, rest] = /^#(\d+)( .*)/.exec(line) ?? [];
      if (!id) return h("span", { class: line.startsWith("  ") ? "text" : "frame" }, line.trim() || " ");
      return h("span", {}, recordLink(id), rest);
    });
  return h("div", { class: "given" }, ...lines);
}

/** @param {[Preview | null, string]} preview */
function previewed([preview, prompt]) {
  if (!preview) return [state("Choose a project", "Each session is given its own project's memory.")];
  const { context, bytes, limit, shown, listed } = preview;
  if (!context) {
    return [
      state(
        "Nothing would be given",
        prompt ? "No record clearly bears on this prompt." : "There is nothing to recall yet.",
      ),
    ];
  }
  const size = `${number(bytes)} of ${counted(limit, "byte")}, about ${counted(Math.round(bytes / 4), "token")}`;
  return [
    h(
      "p",
      { class: "measure" },
      h("span", {}, h("b", {}, prompt ? "With this prompt: " : "At the next start: "), amounts(shown, listed)),
      h("span", { class: "quiet" }, size),
    ),
    gauge(bytes, limit, "Size against the limit"),
    verbatim(context),
  ];
}

/**
 * @param {number[]} shown
 * @param {number[]} listed
 */
function amounts(shown, listed) {
  const parts = [
    shown.length && `${number(shown.length)} in full`,
    listed.length && `${number(listed.length)} by title`,
  ];
  return parts.filter(Boolean).join(", ") || "no record";
}

/** @param {AuditEntry} entry */
function injection({ at, given }) {
  const { moment: occasion, session, bytes, shown, listed, text } = /** @type {Given} */ (given);
  const body = h("div");
  const ids = () => [...shown, ...listed].flatMap((id) => [" ", recordLink(id)]);
  const withoutText = () =>
    h("p", { class: "quiet" }, "Its words are no longer kept. These records may have changed since:", ...ids());
  const ontoggle = () => fill(body, text ? verbatim(text) : withoutText());
  const summary = h(
    "summary",
    {},
    h("b", {}, MOMENTS[occasion] ?? occasion),
    ` ${amounts(shown, listed)}`,
    h("span", { class: "quiet" }, `${moment(at)} · session ${sessionName(session)} · ${counted(bytes, "byte")}`),
  );
  return h("details", { class: "injection", ontoggle }, summary, body);
}
