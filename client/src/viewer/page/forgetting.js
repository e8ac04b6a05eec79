// Forgetting records: the person sees the whole list, and exactly that list is erased.

import { call, reason } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { counted, visible } from "./format.js";

/**
 * Resolves to whether anything was forgotten.
 * @param {number[]} ids
 */
export async function forget(ids) {
  /** @type {(only: boolean) => Promise<Forgotten & { only: boolean }>} */
  const list = async (only) => ({ ...(await call("POST", "forgetting", {}, { ids, only })), only });
  let listed = await list(true);
  const effects = h("div", { class: "effects" }, ...described(listed));
  const agree = h("button", { class: "danger" }, "Forget for good");
  const wholeTurns = h("input", { type: "checkbox" });
  wholeTurns.addEventListener("change", async () => {
    agree.disabled = wholeTurns.disabled = true;
    try {
      listed = await list(!wholeTurns.checked);
      fill(effects, ...described(listed));
      agree.disabled = false;
    } catch (error) {
      fill(effects, h("p", { class: "error" }, reason(error)));
    }
    wholeTurns.disabled = false;
  });
  const choice = h("label", {}, wholeTurns, "Also forget the rest of each turn, as for a leaked secret");
  if (!(await ask(`Forget ${counted(ids.length, "record")}?`, agree, effects, choice))) return false;
  await call("POST", "forgetting", {}, { ids, only: listed.only, listing: listed.listing });
  return true;
}

/** @param {Forgotten} forgotten */
function described({ records, passages, turns, sample, rewritten, revived }) {
  const losses = [
    counted(records, "record"),
    passages > 0 && `${counted(passages, "passage")} of the conversation`,
    turns > 0 && `the raw events of ${counted(turns, "turn")}`,
  ].filter((loss) => loss !== false);
  const item = (/** @type {Brief} */ { id, title, pinned }) =>
    h("li", {}, `#${id} ${visible(title)} `, pinned && h("span", { class: "mark warn" }, "pinned"));
  return [
    h("p", {}, `This erases ${new Intl.ListFormat("en-GB").format(losses)}. It cannot be undone.`),
    h("ul", {}, ...sample.map(item)),
    rewritten.length > 0 && h("p", {}, `${counted(rewritten.length, "summary", "summaries")} will be written again.`),
    revived.length > 0 && h("p", {}, `${counted(revived.length, "replaced record")} will be current again.`),
  ];
}
