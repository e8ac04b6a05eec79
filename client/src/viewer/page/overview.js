// What memory holds and costs, what protects it, and the audit log.

import { go, link, parameter } from "./address.js";
import { call } from "./api.js";
import { CHART_DAYS, activityChart, gauge, usageChart } from "./charts.js";
import { card, choices, code, h, painter } from "./dom.js";
import { counted, daysAgo, moment, number } from "./format.js";

const CLASSES = ["admin", "refusal", "injection", "provider"];

/** @returns {View} */
export function overviewView() {
  const tiles = h("div", { class: "tiles" });
  const chart = h("div");
  const cost = h("div");
  const guards = h("ul", { class: "guards" });
  const log = h("div");
  const paint = {
    tiles: painter(tiles, figures),
    chart: painter(chart, (/** @type {[DayCount[], string]} */ [days]) => [activityChart(days)]),
    cost: painter(cost, (/** @type {Usage[]} */ usage) => [usageChart(usage)]),
    guards: painter(guards, protections),
    log: painter(log, auditLog),
  };
  /** @type {HTMLSelectElement} */
  const shown = h(
    "select",
    { "aria-label": "Class of entry", onchange: () => go(link({ class: shown.value || null }), true) },
    ...choices([["", "All entries"], ...CLASSES], parameter("class")),
  );
  const element = h(
    "div",
    { class: "page" },
    tiles,
    h(
      "div",
      { class: "pair even" },
      card(`Observations in the last ${CHART_DAYS} days`, chart),
      card("What memory costs, and how it is used", cost),
    ),
    h("div", { class: "pair top" }, card("Audit log", shown, log), card("Protections in force", guards)),
  );
  const update = async (/** @type {Situation} */ situation) => {
    const project = parameter("project");
    const since = daysAgo(CHART_DAYS - 1).toISOString();
    const [own, { days, usage }, { entries }] = await Promise.all([
      call("GET", "status", { project }),
      call("GET", "activity", { project, since, utc_offset: -new Date().getTimezoneOffset() }),
      call("GET", "audit", { class: parameter("class"), project, limit: 100 }),
    ]);
    paint.tiles([situation, own, project]);
    paint.cost(usage);
    paint.chart([days, project]);
    paint.guards(situation.status);
    paint.log([entries, project]);
  };
  return { element, update };
}

/** @param {[Situation, Status, string]} figures The second is the status of the chosen project, or of all. */
function figures([{ status, spooled, projects }, own, project]) {
  const shared = (/** @type {string} */ title) => (project ? `${title}, all projects` : title);
  const place = project || counted(projects.length, "project");
  const { compression: model, events } = status;
  /** @type {(title: string, figure: string, ...rest: import("./dom.js").Child[]) => HTMLElement} */
  const tile = (title, figure, ...rest) => card(title, h("strong", {}, figure), ...rest);
  const note = (/** @type {string} */ text) => h("p", { class: "quiet" }, text);
  const kinds = `${counted(own.summaries, "summary", "summaries")} and ${counted(own.prompts, "prompt")}`;
  return [
    tile("Observations", number(own.observations), note(`With ${kinds}, in ${place}`)),
    model.provider === "offline"
      ? tile(shared("Model spend today"), "None", note("Records are made offline. Nothing leaves this machine"))
      : tile(
          shared("Model spend today"),
          counted(model.tokens_today, "token"),
          gauge(model.tokens_today, model.daily_tokens, "Tokens against the daily cap"),
          note(`Of ${number(model.daily_tokens)}, in ${counted(model.requests_today, "request")} to ${model.provider}`),
        ),
    tile(
      shared("Secrets redacted"),
      number(status.redactions),
      note(`Over ${counted(events.captured, "captured event")}`),
    ),
    tile(
      shared("Queue"),
      number(events.pending + spooled + model.waiting),
      note(`${number(events.pending)} pending, ${number(spooled)} spooled, ${number(model.waiting)} for the model`),
    ),
  ];
}

/** @param {Status} status */
function protections({ protections: found, compression }) {
  const port = `127.0.0.1:${found.port} is open, ${found.tls ? "with" : "without"} TLS`;
  const remote = !["offline", "claude"].includes(compression.provider);
  /** @type {[holds: boolean, ifSo: string, ifNot: string, command?: string][]} */
  const all = [
    [found.port === null || found.tls, found.port === null ? "The API has no port" : port, port],
    [found.files_confined, "Opens only its own files", "Files are not confined: needs Landlock"],
    [found.programs_denied, "Cannot run programs", "Programs are not denied: needs seccomp"],
    [found.network_denied, "Cannot reach the network", remote ? "Reaches its provider" : "The network is not denied"],
    [found.core_dumps_off && found.tracing_off, "No core dumps or tracing", "Can be traced or dumped"],
    [found.passphrase, "A passphrase wraps the key", "The key has no passphrase", "memward key passphrase"],
    [found.service === "system", "Runs under its own account", "Runs as you, so your programs can read its key"],
    [found.policy, "An administrator's policy applies", "No administrator's policy"],
  ];
  return all.map(([holds, ifSo, ifNot, command]) =>
    h("li", { class: holds ? "holds" : null }, holds ? ifSo : ifNot, !holds && command && code(command)),
  );
}

/** @param {[AuditEntry[], string]} log The second is the chosen project. */
function auditLog([entries, project]) {
  const elsewhere = project && "Refusals, settings and calls to a provider are listed under All projects.";
  if (!entries.length) return [h("p", { class: "quiet" }, "No entry of this class. ", elsewhere)];
  const line = (/** @type {AuditEntry} */ entry) =>
    h(
      "tr",
      {},
      h("td", {}, moment(entry.at)),
      h("td", {}, h("span", { class: `mark ${entry.class === "refusal" ? "warn" : "plain"}` }, entry.class)),
      h("td", {}, entry.actor),
      h("td", {}, entry.action, entry.count > 1 && ` (${number(entry.count)} times)`),
    );
  const head = h("tr", {}, ...["When", "Class", "Who", "What"].map((name) => h("th", { scope: "col" }, name)));
  return [
    h("table", { class: "log" }, h("thead", {}, head), h("tbody", {}, ...entries.map(line))),
    h("p", { class: "quiet" }, elsewhere),
  ];
}
