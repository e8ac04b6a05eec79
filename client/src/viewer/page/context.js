// What the next session or a prompt would be given, and what past sessions were.

import { go, link, parameter } from "./address.js";
import { call, reason } from "./api.js";
import { gauge } from "./charts.js";
import { arrange, card, debounced, fill, h, painter, state } from "./dom.js";
import { counted, day, moment, number } from "./format.js";
import { row } from "./rows.js";

const MOMENTS = { start: "Session start", prompt: "A prompt", file: "A file read", subagent: "A subagent" };

/** @returns {View} */
export function contextView() {
  let previewing = "";
  /** @type {HTMLInputElement} */
  const prompt = h("input", {
    id: "search",
    type: "search",
    placeholder: "Type a prompt to see what it would bring up",
    "aria-label": "Prompt",
    autocomplete: "off",
    maxlength: 2000,
    oninput: debounced(() => prompt.isConnected && go(link({ prompt: (previewing = prompt.value) || null }), true)),
  });
  const [preview, past] = [h("div", {}, h("p", { class: "state" }, "Loading…")), h("div")];
  const paint = painter(preview, previewed);
  /** @type {Map<string, HTMLElement>} */
  let made = new Map();

  const update = async () => {
    const [project, typed] = [parameter("project"), parameter("prompt")];
    if (typed !== previewing) prompt.value = previewing = typed;
    paint([project ? await call("POST", "preview", {}, { project, prompt: typed.trim() || null }) : null, typed]);
    /** @type {{ entries: AuditEntry[] }} */
    const { entries } = await call("GET", "audit", { class: "injection", limit: 500 });
    const own = entries.filter(({ given }) => given && (!project || given.project === project)).slice(0, 50);
    // Kept, so that one which is unfolded stays so.
    made = new Map(own.map((entry) => [entry.at, made.get(entry.at) ?? injection(entry)]));
    arrange(
      past,
      own.length ? [...made.values()] : [h("p", { class: "quiet" }, "No session has been given anything yet.")],
    );
  };
  const next = card("What the agent would be given", prompt, preview);
  return { element: h("div", { class: "page pair" }, next, card("What past sessions were given", past)), update };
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
  const lines = context.split("\n").map((line) => {
    const [, id, rest] = /^#(\d+)( .*)/.exec(line) ?? [];
    if (!id) return h("span", { class: line.startsWith("  ") ? "text" : "frame" }, line.trim() || " ");
    return h("span", {}, h("a", { href: link({ record: id }), "data-record": id, "data-key": id }, `#${id}`), rest);
  });
  return [
    h(
      "p",
      { class: "measure" },
      h("span", {}, h("b", {}, prompt ? "With this prompt: " : "At the next start: "), amounts(shown, listed)),
      h("span", { class: "quiet" }, size),
    ),
    gauge(bytes, limit, "Size against the limit"),
    h("div", { class: "given" }, ...lines),
  ];
}

/**
 * @param {number[]} shown
 * @param {number[]} listed
 */
function amounts(shown, listed) {
  return `${number(shown.length)} in full${listed.length ? `, ${number(listed.length)} by title` : ""}`;
}

/** @param {AuditEntry} entry */
function injection({ at, given }) {
  const { moment: occasion, session, bytes, shown, listed } = /** @type {Given} */ (given);
  const rows = h("div", { class: "rows compact dated" });
  const ids = [...shown, ...listed].slice(0, 200);
  const load = async () => {
    try {
      /** @type {Feed} */
      const { records } = await call("GET", "feed", { ids: ids.join(",") || "0", limit: 200 });
      const gone = ids.length - records.length;
      fill(
        rows,
        ...records.map((record) => row({ ...record, fragment: "" }, day(record.created_at))),
        gone > 0 && h("p", { class: "quiet" }, `${counted(gone, "record")} since forgotten.`),
      );
    } catch (error) {
      fill(rows, h("p", { class: "error" }, reason(error)));
    }
  };
  const summary = h(
    "summary",
    {},
    h("b", {}, MOMENTS[occasion]),
    ` ${amounts(shown, listed)}`,
    h("span", { class: "quiet" }, `${moment(at)} · session ${session.slice(0, 9)} · ${counted(bytes, "byte")}`),
  );
  return h("details", { class: "injection", ontoggle: load }, summary, rows);
}
