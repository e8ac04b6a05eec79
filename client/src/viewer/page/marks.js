// What a reader must know before trusting a record.

import { h } from "./dom.js";

/** @param {Brief} record */
export function typeMark(record) {
  const name = record.passage ? "passage" : record.kind === "observation" ? record.type : record.kind;
  return h("span", { class: "type", "data-type": name }, name);
}

/** @param {Brief} record */
export function awaitsApproval(record) {
  const isMarked = record.origin === "external" || record.exposed || record.speaker === "proposal";
  // These are held back only under strict trust, and it is then that Review lists them.
  const isDoubted = record.origin === "imported" || record.exposed_earlier;
  return (isMarked || (isDoubted && location.pathname === "/review")) && !record.approved;
}

/** @param {Brief} record */
export function marks(record) {
  /** @type {[applies: unknown, label: string, tone: string][]} */
  const all = [
    [record.hidden, "hidden", "plain"],
    [record.promoted, "promoted", "plain"],
    [record.pinned, "pinned", "good"],
    [record.origin === "user" && record.kind !== "prompt", "from you", "good"],
    [record.origin === "external" && !record.approved, "external", "warn"],
    [record.exposed && record.origin !== "external" && !record.approved, "after external text", "plain"],
    [record.speaker === "proposal" && !record.approved, "proposed rule", "warn"],
    [record.approved, "approved", "good"],
    [record.origin === "imported", "imported", "plain"],
    [record.changed_since?.length, "changed since", "warn"],
    [record.superseded_by, "replaced", "plain"],
    [record.dead_end, "dead end", "plain"],
    [record.unfinished, "unfinished", "plain"],
  ];
  return all.filter(([applies]) => applies).map(([, label, tone]) => h("span", { class: `mark ${tone}` }, label));
}
