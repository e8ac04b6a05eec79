// The rules, pins and notes that lead every session.

import { parameter, redraw } from "./address.js";
import { call } from "./api.js";
import { ask, attempt, complaintLine } from "./dialog.js";
import { code, h, painter, state } from "./dom.js";
import { day, visible } from "./format.js";
import { openToCorrect } from "./record.js";
import { row } from "./rows.js";

/** @returns {View} */
export function rulesView() {
  const complaints = complaintLine();
  const list = h("div", { class: "rows dated" });

  const remove = async (/** @type {Brief} */ { id, title }) => {
    const agreed = await ask(
      "Remove this rule?",
      "Remove",
      h("p", {}, h("b", {}, visible(title))),
      h("p", {}, "No session will be given it. It is kept, and the feed's Hidden filter finds it."),
    );
    if (agreed) await call("PATCH", "record", { id }, { hidden: true }).then(redraw);
  };
  const line = (/** @type {Brief} */ rule) =>
    h(
      "div",
      { class: "line" },
      row(rule, day(rule.created_at)),
      h("button", { onclick: () => openToCorrect(rule.id), "data-key": `edit-${rule.id}` }, "Edit"),
      h("button", { onclick: attempt(complaints, () => remove(rule)), "data-key": `remove-${rule.id}` }, "Remove"),
    );
  const paint = painter(list, (/** @type {Brief[]} */ rules) => {
    if (!rules.length) {
      return [
        state("No rule is in force", "Tell your agent one, pin a record, or run ", code("memward remember"), "."),
      ];
    }
    const byProject = [...Map.groupBy(rules, (rule) => rule.project)];
    return byProject.flatMap(([project, own]) => [h("h2", { class: "day" }, visible(project)), ...own.map(line)]);
  });
  const introduction = h(
    "header",
    { class: "intro" },
    h("h1", {}, "Rules in force"),
    h("p", {}, "Your rules, pins, notes and corrections. Every session starts with them."),
  );
  return {
    element: h("div", { class: "feed rules" }, introduction, complaints, list),
    update: async () => paint((await call("GET", "rules", { project: parameter("project") })).records),
  };
}
