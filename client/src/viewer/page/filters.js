// The feed's search box and filters, kept in the address.

import { go, link, parameter } from "./address.js";
import { choices, debounced, fill, h } from "./dom.js";
import { TYPES } from "./format.js";

const LISTS = {
  type: [...TYPES, "summary", "prompt"],
  agent: ["claude-code", "codex", "gemini", "copilot", "opencode", "cursor", "vscode"],
  origin: ["user", "agent", "external", "imported"],
};
const NAMES = ["q", ...Object.keys(LISTS), "since", "until", "after", "session", "hidden"];

export const isFiltered = () => NAMES.some((name) => parameter(name));

export const unfiltered = () => link(Object.fromEntries(NAMES.map((name) => [name, null])));

/**
 * The address as a search.
 * @returns {Record<string, string | boolean>}
 */
export function search() {
  const [, id] = /^\s*#(\d{1,15})\s*$/.exec(parameter("q")) ?? [];
  if (id) return { ids: id };
  const type = parameter("type");
  const isKind = type === "summary" || type === "prompt";
  return {
    project: parameter("project"),
    // The word that is being typed matches as a prefix.
    query: parameter("q").replace(/[\p{L}\p{N}]$/u, "$&*"),
    kind: isKind ? type : type && "observation",
    type: isKind ? "" : type,
    agent: parameter("agent"),
    origin: parameter("origin"),
    session: parameter("session"),
    since: instant(parameter("since"), "00:00:00"),
    until: instant(parameter("until"), "23:59:59.999"),
    hidden: parameter("hidden") && true,
    after: parameter("after"),
  };
}

/**
 * @param {string} date A local day, or a full time, which is kept.
 * @param {string} time
 */
function instant(date, time) {
  const local = new Date(`${date}T${time}`);
  if (Number.isNaN(local.getTime())) return date;
  // A date field reports the years 0002, 0020 and 0202 while 2026 is typed.
  return local.getFullYear() > 1970 ? local.toISOString() : "";
}

export function filterBar() {
  let searched = "";
  const set = (/** @type {string} */ name, /** @type {string} */ value) =>
    go(link({ [name]: value || null, after: null }), true);
  /** @type {HTMLInputElement} */
  const box = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search memory, or type #88 for a record",
    "aria-label": "Search memory",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    maxlength: 1000,
    oninput: debounced(() => box.isConnected && set("q", (searched = box.value))),
  });
  const lists = Object.entries(LISTS).map(([name, values]) => {
    /** @type {HTMLSelectElement} */
    const select = h("select", { name, "aria-label": `Filter by ${name}`, onchange: () => set(name, select.value) });
    return { name, values, select };
  });
  const dates = ["since", "until"].map((name) => {
    /** @type {HTMLInputElement} */
    const input = h("input", { type: "date", name, onchange: () => set(name, input.value) });
    return input;
  });
  const hidden = h("input", { type: "checkbox" });
  hidden.addEventListener("change", () => set("hidden", hidden.checked ? "1" : ""));
  const clear = h("span", { class: "clear" });
  const labelled = dates.map((input) => h("label", {}, input.name === "since" ? "From" : "to", input));
  const element = h(
    "search",
    { class: "filters" },
    h("div", { class: "box" }, box, h("kbd", { "aria-hidden": "true" }, "/")),
    h(
      "div",
      { class: "facets" },
      ...lists.map(({ select }) => select),
      ...labelled,
      h("label", {}, hidden, "Hidden"),
      clear,
    ),
  );
  const sync = () => {
    // Only a new address overrides the box: a drawing can come between a key and its search.
    if (parameter("q") !== searched) box.value = searched = parameter("q");
    for (const input of dates) if (document.activeElement !== input) input.value = parameter(input.name).slice(0, 10);
    for (const { name, values, select } of lists) {
      if (select.length && select.value === parameter(name)) continue;
      fill(select, ...choices([["", `Any ${name}`], ...values], parameter(name)));
    }
    hidden.checked = Boolean(parameter("hidden"));
    const session = parameter("session") && h("span", { class: "mark plain" }, "one session");
    fill(clear, session, isFiltered() && h("a", { href: unfiltered(), "data-key": "clear" }, "Clear"));
  };
  return { element, sync };
}
