// A live list of records, a page at a time.

import { link } from "./address.js";
import { call, reason } from "./api.js";
import { debounced, fill, h, part } from "./dom.js";
import { calendar, counted } from "./format.js";
import { keepPlace, keptPlace, landmarks, returnTo } from "./place.js";
import { lister } from "./rows.js";
import { selection } from "./selection.js";

const PAGE = 100;
/** The most that the daemon gives at once. */
const LARGEST_PAGE = 200;
/** Past this the list goes on under a new address, so that the page stays small however large memory is. */
const MOST_ROWS = 1500;

/** @typedef {Record<string, string | boolean>} Question */
/** @typedef {{ entries: Entry[], next?: string }} Loaded `next` leads on, unless the list has ended. */

/**
 * `loaded`, with more pages until it has `count` rows or the list ends. A row that comes twice is kept once.
 * @param {Question} question
 * @param {Loaded | null} loaded
 * @param {number} count
 * @returns {Promise<Loaded>}
 */
async function extended(question, loaded, count) {
  const entries = new Map(loaded?.entries.map((entry) => [entry.id, entry]));
  const wanted = Math.min(count, MOST_ROWS);
  let next = loaded ? loaded.next : String(question.after ?? "");
  while (next !== undefined && entries.size < wanted) {
    const limit = Math.min(LARGEST_PAGE, wanted - entries.size);
    /** @type {Feed} */
    const page = await call("GET", "feed", { ...question, after: next, limit });
    for (const entry of page.records) if (!entries.has(entry.id)) entries.set(entry.id, entry);
    next = page.next;
  }
  return { entries: [...entries.values()], next };
}

/**
 * @param {() => Question} question
 * @param {() => HTMLElement} empty
 * @param {(entry: Entry) => HTMLElement} [action] A button for each row.
 */
export function pagedList(question, empty, action) {
  const rows = h("div", { class: "rows", "aria-busy": "true" });
  const foot = h("div", { class: "foot" }, h("p", { class: "state" }, "Loading…"));
  const show = lister(rows, action);
  const selected = selection(rows);
  /** @type {Loaded} */
  let loaded = { entries: [] };
  let asked = "";
  let loadedIn = -1;
  let drawnOn = "";

  // One load runs at a time, so that none builds on rows which another is replacing.
  let queue = Promise.resolve();
  const inTurn = (/** @type {() => Promise<void>} */ load) => {
    const done = queue.then(load);
    queue = done.catch(() => {});
    return done;
  };
  const isCurrent = (/** @type {string} */ asking) => rows.isConnected && asking === JSON.stringify(question());

  /** @type {(place: import("./place.js").Landmarks, live?: boolean) => void} */
  const draw = (place, live = false) => {
    const { entries, next } = loaded;
    const { query, review } = question();
    const words = query || review ? (String(query ?? "").match(/[\p{L}\p{N}]{2,}/gu) ?? []) : null;
    show(entries, { words, live });
    selected.follow(entries);
    rows.ariaBusy = "false";
    drawnOn = calendar();
    const total = counted(entries.length, "record");
    if (!entries.length) fill(foot, empty());
    else if (!next) fill(foot, total);
    else if (entries.length < MOST_ROWS) fill(foot, h("button", { onclick: extend, "data-key": "more" }, "Show more"));
    else fill(foot, `${total} so far. `, h("a", { href: link({ after: next }) }, "Go on from here"));
    returnTo(rows, place);
    // An observer reports only changes, and the end may have stayed in sight all along.
    nearEnd.disconnect();
    nearEnd.observe(foot);
  };

  const extend = () => {
    const count = loaded.entries.length + PAGE;
    const load = async () => {
      if (!isCurrent(asked) || !loaded.next || loaded.entries.length >= Math.min(count, MOST_ROWS)) return;
      loaded = await extended(question(), loaded, count);
      if (isCurrent(asked)) draw(landmarks(rows));
    };
    inTurn(load).catch((error) => fill(foot, `${reason(error)} `, h("button", { onclick: extend }, "Try again")));
  };

  /** Every row is fetched again, since any of them may have changed or gone. */
  const reload = async () => {
    const last = loaded.entries.at(-1);
    const again = await extended(JSON.parse(asked), null, Math.max(PAGE, loaded.entries.length));
    const reachesAsFar = !last || again.entries.some(({ id }) => id === last.id);
    loaded = reachesAsFar ? again : await extended(JSON.parse(asked), again, again.entries.length + PAGE);
    if (isCurrent(asked)) draw(landmarks(rows), true);
  };

  const begin = async (/** @type {string} */ asking) => {
    const place = keptPlace(asking);
    const first = await extended(question(), null, Math.max(PAGE, place?.rows ?? 0));
    if (!isCurrent(asking)) return;
    loaded = first;
    asked = asking;
    part("view").scrollTo(0, 0);
    draw(place?.landmarks ?? []);
  };

  const refresh = (/** @type {number} */ generation) =>
    inTurn(async () => {
      const asking = JSON.stringify(question());
      if (asking !== asked) await begin(asking);
      else if (generation !== loadedIn) await reload();
      else if (calendar() !== drawnOn) draw(landmarks(rows));
      loadedIn = generation;
    });

  const nearEnd = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && extend(), {
    root: part("view"),
    rootMargin: "800px",
  });
  part("view").onscroll = debounced(() => {
    if (isCurrent(asked)) keepPlace({ question: asked, rows: loaded.entries.length, landmarks: landmarks(rows) });
  });
  return { element: h("div", {}, rows, foot, selected.element), refresh };
}
