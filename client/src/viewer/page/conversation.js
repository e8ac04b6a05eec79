// What was said, with its speakers: beside a record, and a session from start to end.

import { link, parameter } from "./address.js";
import { call } from "./api.js";
import { attempt, complaintLine } from "./dialog.js";
import { arrange, fill, h, state } from "./dom.js";
import { calendar, counted, moment, sessionName } from "./format.js";
import { prose } from "./prose.js";

/** @type {Record<string, string>} */
const SPEAKERS = {
  user: "You",
  pasted: "Pasted by you",
  plan: "A plan that you approved",
  script: "A script",
  peer: "Another agent",
  agent: "The agent",
  subagent: "A subagent",
  command: "Command",
  recap: "The agent's recap",
  proposal: "A proposed rule",
};

/** @param {Message} said */
export function message({ id, speaker, origin, at, text, hidden, overruled }) {
  const heading = h(
    "header",
    {},
    h("b", {}, origin === "external" ? "Outside text" : (SPEAKERS[speaker] ?? speaker)),
    at && h("time", { datetime: at }, moment(at)),
    hidden && h("span", { class: "mark plain" }, "hidden"),
    overruled && h("span", { class: "mark plain" }, "replaced"),
    h("a", { href: link({ record: id }), "data-record": id }, `#${id}`),
  );
  return h("div", { class: "message", "data-speaker": speaker }, heading, prose(text));
}

/**
 * @param {string} session
 * @param {string} project
 * @param {string | null} from A time to open it at.
 */
export const sessionLink = (session, project, from = null) => link({ project, session, from }, "/session");

/**
 * Commands that follow each other are folded into one line.
 * @param {Message[]} messages
 */
function runs(messages) {
  /** @type {Message[][]} */
  const all = [];
  for (const next of messages) {
    const last = all.at(-1);
    if (next.speaker === "command" && last?.[0].speaker === "command") last.push(next);
    else all.push([next]);
  }
  return all;
}

/** @param {Message[]} run */
function drawRun(run) {
  const summary = h("summary", {}, counted(run.length, "command"));
  return run[0].speaker === "command" ? h("details", {}, summary, ...run.map(message)) : message(run[0]);
}

/** @param {string | null | undefined} at */
const isPastOpening = (at) => Date.parse(at ?? "") > Date.parse(parameter("from"));

/**
 * A record is made at the end of its turn, so the reader is taken to the request that began that turn.
 * @param {HTMLElement} list
 */
function scrollToOpening(list) {
  const requests = [...list.querySelectorAll(":scope > [data-speaker=user] time")];
  requests.findLast((time) => !isPastOpening(time.getAttribute("datetime")))?.scrollIntoView();
}

/** @returns {View} */
export function sessionView() {
  const heading = h("header", { class: "intro" });
  const list = h("div", { class: "conversation" });
  const foot = h("div", { class: "foot" });
  /** @type {Map<string, HTMLElement>} */
  let made = new Map();
  let pages = 1;
  let asked = "";
  let loaded = "";

  const load = async () => {
    const question = { project: parameter("project"), conversation: parameter("session") };
    /** @type {Message[]} */
    const messages = [];
    /** @type {string | undefined} */
    let after;
    let fetched = 0;
    do {
      const page = await call("GET", "conversation", { ...question, after });
      messages.push(...page.messages);
      after = page.next ?? undefined;
      fetched += 1;
    } while (after && (fetched < pages || (parameter("from") && !isPastOpening(messages.at(-1)?.at))));
    pages = fetched;
    draw(messages, Boolean(after));
  };

  /** @type {(messages: Message[], more: boolean) => void} */
  const draw = (messages, more) => {
    const keyed = runs(messages).map((run) => ({ run, key: JSON.stringify([run, calendar()]) }));
    made = new Map(keyed.map(({ run, key }) => [key, made.get(key) ?? drawRun(run)]));
    arrange(list, [...made.values()]);
    const complaints = complaintLine();
    const onclick = attempt(complaints, () => {
      pages += 1;
      return load();
    });
    if (more) fill(foot, h("button", { onclick, "data-key": "more" }, "Show more"), complaints);
    else if (messages.length) fill(foot, "The end of the session");
    else fill(foot, state("No conversation is kept", "This session has only its records."));
  };

  const update = async (/** @type {Situation} */ _, /** @type {number} */ generation) => {
    const session = parameter("session");
    const asking = JSON.stringify([parameter("project"), session, parameter("from")]);
    const wanted = JSON.stringify([asking, generation, calendar()]);
    if (wanted === loaded) return;
    if (asking !== asked) pages = 1;
    const records = h("a", { href: link({ session }, "/"), "data-key": "records" }, "Its records");
    fill(
      heading,
      h("h1", {}, `Session ${sessionName(session)}`),
      h("p", {}, "What was said, word for word. ", records),
    );
    if (session) await load();
    else draw([], false);
    if (asking !== asked && parameter("from")) scrollToOpening(list);
    asked = asking;
    loaded = wanted;
  };
  return { element: h("div", { class: "feed" }, heading, list, foot), update };
}
