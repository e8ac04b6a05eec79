// The live feed and the review list: one list, a page at a time.

import { link, parameter } from "./address.js";
import { call, reason } from "./api.js";
import { code, fill, h, state } from "./dom.js";
import { filterBar, isFiltered, search, unfiltered } from "./filters.js";
import { counted } from "./format.js";
import { lister } from "./rows.js";

const PAGE = 100;
/** Past this the list goes on under a new address, so that the page stays small however large memory is. */
const MOST_ROWS = 1500;

/** @returns {View} */
export function feedView() {
  const filters = filterBar();
  const empty = () =>
    isFiltered()
      ? state("Nothing matches", "Try fewer words, or ", h("a", { href: unfiltered() }, "clear the filters"), ".")
      : state(
          "No memory yet",
          "Records appear here as your agent works. If it is not connected yet, run ",
          code("memward setup"),
          ".",
        );
  const list = pagedList(search, empty);
  return {
    element: h("div", { class: "feed" }, filters.element, list.element),
    update: () => (filters.sync(), list.refresh()),
  };
}

/** @returns {View} */
export function reviewView() {
  const list = pagedList(
    () => ({ project: parameter("project"), held_back: true }),
    () => state("Nothing waits for review", "Records drawn from web pages and other outside text will be listed here."),
  );
  const introduction = h(
    "header",
    { class: "intro" },
    h("h1", {}, "Review"),
    h("p", {}, "No session is given this outside text, or these proposed rules, until you approve them."),
  );
  return { element: h("div", { class: "feed" }, introduction, list.element), update: list.refresh };
}

/**
 * @param {() => Record<string, string | boolean>} question
 * @param {() => HTMLElement} empty
 */
function pagedList(question, empty) {
  const rows = h("div", { class: "rows", "aria-busy": "true" });
  const foot = h("div", { class: "foot" }, h("p", { class: "state" }, "Loading…"));
  const show = lister(rows);
  /** @type {Entry[]} */
  let entries = [];
  let [asked, more, fetching] = ["", false, false];

  /** @returns {Promise<Entry[]>} */
  const page = async (from = 0) =>
    (await call("GET", "feed", { ...question(), offset: skipped() + from, limit: PAGE })).records;
  const skipped = () => Number(question().offset) || 0;

  /** A time alone would lead back here where all the rows share it, as those of an import can. */
  const continuation = () => {
    const until = entries.at(-1)?.created_at ?? null;
    const before = parameter("until") === until ? skipped() : 0;
    return link({ until, skip: entries[0]?.created_at === until ? before + entries.length : null });
  };

  const draw = (live = false) => {
    const query = String(question().query ?? "");
    show(entries, { words: query ? (query.match(/[\p{L}\p{N}]{2,}/gu) ?? []) : null, live });
    rows.ariaBusy = "false";
    const onward = h("a", { href: continuation() }, "Go on from here");
    if (!entries.length) fill(foot, empty());
    else if (!more) fill(foot, counted(entries.length, "record"));
    else if (entries.length < MOST_ROWS) fill(foot, h("button", { onclick: extend, "data-key": "more" }, "Show more"));
    else fill(foot, `The first ${counted(entries.length, "record")}. `, !query && "until" in question() && onward);
  };

  async function extend() {
    if (fetching || !more || entries.length >= MOST_ROWS) return;
    const during = asked;
    fetching = true;
    try {
      const next = await page(entries.length);
      if (during !== asked) return;
      const known = new Set(entries.map((entry) => entry.id));
      entries = [...entries, ...next.filter((entry) => !known.has(entry.id))];
      more = next.length === PAGE;
      draw();
    } catch (error) {
      fill(foot, `${reason(error)} `, h("button", { onclick: extend }, "Try again"));
    } finally {
      fetching = false;
    }
  }

  async function refresh() {
    const asking = JSON.stringify(question());
    const first = await page();
    if (asking !== JSON.stringify(question())) return;
    const same = asking === asked;
    const joint = same && first.length === PAGE ? entries.findIndex(({ id }) => id === first.at(-1)?.id) : -1;
    if (joint < 0) more = first.length === PAGE;
    entries = [...first, ...(joint < 0 ? [] : await withOpenOneFresh(entries.slice(joint + 1)))];
    more ||= entries.length > MOST_ROWS;
    entries = entries.slice(0, MOST_ROWS);
    asked = asking;
    draw(same);
    if (!same) foot.closest("main")?.scrollTo(0, 0);
  }

  const nearEnd = new IntersectionObserver(([seen]) => seen.isIntersecting && extend(), { rootMargin: "800px" });
  nearEnd.observe(foot);
  return { element: h("div", {}, rows, foot), refresh };
}

/**
 * Only the first page is fetched again at each change. Below it, what changes is the open record and its neighbours.
 * @param {Entry[]} older
 */
async function withOpenOneFresh(older) {
  const at = older.findIndex(({ id }) => String(id) === parameter("record"));
  if (at < 0) return older;
  const [start, end] = [Math.max(0, at - 20), at + 20];
  const ids = older.slice(start, end).map(({ id }) => id);
  /** @type {Feed} */
  const { records } = await call("GET", "feed", { ids: ids.join(","), limit: PAGE });
  return [...older.slice(0, start), ...records, ...older.slice(end)];
}
