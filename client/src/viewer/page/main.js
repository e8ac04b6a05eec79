// The frame: which view is open, and keeping it in step with the address and with memory.

import { follow, go, link, parameter } from "./address.js";
import { Failure, call, dropToken, hasToken, reason } from "./api.js";
import { contextView } from "./context.js";
import { sessionView } from "./conversation.js";
import { declineAll, dropRepeatedClick } from "./dialog.js";
import { choices, code, fill, h, painter, part, state } from "./dom.js";
import { hasUnsavedWords, mayDiscard } from "./editor.js";
import { feedView, reviewView } from "./feed.js";
import { number } from "./format.js";
import { overviewView } from "./overview.js";
import { updateRecord } from "./record.js";
import { rulesView } from "./rules.js";
import { settingsView } from "./settings.js";
import { onKey } from "./shortcuts.js";
import { signIn, signInForm } from "./signin.js";

/** @type {Record<string, [title: string, make: () => View]>} */
const VIEWS = {
  "/": ["Feed", feedView],
  "/review": ["Review", reviewView],
  "/rules": ["Rules", rulesView],
  "/session": ["Session", sessionView],
  "/context": ["Context", contextView],
  "/overview": ["Overview", overviewView],
  "/settings": ["Settings", settingsView],
};
/** A busy session writes many times a second, and the page has no need to follow each. */
const CALM_MS = 400;
const RETRY_MS = 2000;
/** Midnight, a pause and an edit of config.toml are no change of memory, so the page also looks by itself. */
const LOOK_MS = 5000;

const pause = (/** @type {number} */ ms) => new Promise((resume) => setTimeout(resume, ms));

const paintViews = painter(part("views"), (/** @type {[string, string, number]} */ [here, , waiting]) =>
  Object.entries(VIEWS)
    .filter(([path]) => path !== "/session" || path === here)
    .map(([path, [title]]) =>
      h(
        "a",
        {
          href: path === "/session" ? location.href : link({}, path),
          "aria-current": path === here && "page",
          "data-key": path,
        },
        title,
        path === "/review" && waiting > 0 && h("span", { class: "mark warn" }, number(waiting)),
      ),
    ),
);

const paintScope = painter(part("scope"), (/** @type {[string[], string]} */ [names, chosen]) => {
  const onchange = () =>
    go(
      link(
        { project: select.value, record: null, session: null, after: null },
        location.pathname === "/session" ? "/" : undefined,
      ),
    );
  /** @type {HTMLSelectElement} */
  const select = h(
    "select",
    { "aria-label": "Project", "data-key": "project", onchange },
    ...choices([["", "All projects"], ...names], chosen),
  );
  return [names.length > 0 && select];
});

const paintNotices = painter(part("notices"), (/** @type {[string[], boolean]} */ [messages, retry]) =>
  messages.map((message) => h("p", {}, reason(message), retry && h("button", { onclick: reconnect }, "Try again"))),
);

const reconnect = () => call("POST", "daemon").then(refresh, showFailure);

/** @param {"Live" | "Locked" | "Disconnected" | ""} word */
function showLink(word) {
  if (part("link").textContent !== word) fill(part("link"), word).dataset.state = word;
}

/** @type {{ name: string, view: View | null }} */
let current = { name: "", view: null };

/**
 * @param {string} name
 * @param {() => View | HTMLElement} make
 */
function open(name, make) {
  if (name !== current.name) {
    const made = make();
    current = { name, view: made instanceof HTMLElement ? null : made };
    fill(part("view"), made instanceof HTMLElement ? made : made.element).scrollTo(0, 0);
  }
  return current.view;
}

/** Counts the changes of memory that the page knows of. A view need not fetch again what it has for this count. */
let generation = 0;
let drawnAddress = new URL(location.href);

/** A link, a key and Back all arrive here, after the address has changed. So staying means putting it back. */
async function guardCorrection() {
  const leaves = parameter("record") !== (drawnAddress.searchParams.get("record") ?? "");
  if (leaves && !(await mayDiscard())) {
    history.pushState(history.state, "", drawnAddress);
    // The list of projects may show a choice that has just been taken back.
    paintScope([[], ""]);
  }
  drawnAddress = new URL(location.href);
}

async function draw() {
  await signIn();
  await guardCorrection();
  if (!hasToken()) throw new Failure(401, "");
  /** @type {Situation} */
  let situation = await call("GET", "situation", { project: parameter("project") });
  const { status, projects, opening } = situation;
  if (!status.locked && !new URLSearchParams(location.search).has("project")) {
    history.replaceState(history.state, "", link({ project: opening ?? "" }));
    situation = await call("GET", "situation", { project: parameter("project") });
  }
  const [title, make] = VIEWS[location.pathname];
  document.title = `${title} · memward`;
  paintViews([location.pathname, parameter("project"), situation.review.decisions]);
  paintScope([projects.map(({ name }) => name), parameter("project")]);
  showLink(status.locked ? "Locked" : "Live");
  const remedy = status.protections.passphrase ? "memward unlock" : "memward key passphrase";
  const locked = () =>
    state("Memory is locked", "New events wait in the spool. Run ", code(remedy), ", and this page goes on by itself.");
  const view = status.locked ? open("locked", locked) : open(title, make);
  if (status.locked) declineAll();
  await Promise.all([view?.update(situation, generation), updateRecord(drawnAddress, !status.locked)]);
  paintNotices([status.locked ? [] : status.troubles.map(({ message }) => message), false]);
}

/** @param {unknown} error */
function showFailure(error) {
  const status = error instanceof Failure ? error.status : -1;
  if (status === 401) {
    dropToken();
    open("signed out", signInForm);
    showLink("");
    paintNotices([[], false]);
    declineAll();
    updateRecord(drawnAddress, false);
    return;
  }
  if (status === 0 || status === 503) showLink("Disconnected");
  paintNotices([[status === 0 ? "The viewer has stopped. Run `memward view` again." : reason(error)], status !== 0]);
}

let drawing = false;
let stale = false;
let watching = false;

/** Draws again. Calls that come meanwhile become one more drawing, so an old answer never replaces a newer. */
async function refresh() {
  stale = true;
  if (drawing) return;
  drawing = true;
  while (stale) {
    stale = false;
    // A 423 means that the store was locked in the middle of the drawing.
    await draw().catch((error) => (error.status === 423 ? (stale = true) : showFailure(error)));
  }
  drawing = false;
  if (hasToken() && !watching) watch();
}

function refreshAll() {
  generation += 1;
  return refresh();
}

/** A hidden tab does not ask: a browser has only six connections to an address, for all its tabs together. */
async function watch() {
  watching = true;
  /** @type {number | undefined} */
  let after;
  while (hasToken() && !document.hidden) {
    try {
      const { revision } = await call("GET", "changes", { after });
      if (revision === after) continue;
      after = revision;
      await refreshAll();
      await pause(CALM_MS);
    } catch (error) {
      after = undefined;
      showFailure(error);
      await pause(RETRY_MS);
    }
  }
  watching = false;
}

addEventListener("popstate", refresh);
addEventListener("memorychange", refreshAll);
addEventListener("click", dropRepeatedClick, { capture: true });
addEventListener("click", follow);
addEventListener("beforeunload", (event) => hasUnsavedWords() && event.preventDefault());
addEventListener("keydown", onKey);
addEventListener("visibilitychange", () => !watching && watch());
setInterval(() => hasToken() && !document.hidden && refresh(), LOOK_MS);
refresh();
