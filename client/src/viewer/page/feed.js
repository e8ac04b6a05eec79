// The live feed and the review list.

import { link, parameter, redraw } from "./address.js";
import { call } from "./api.js";
import { attempt, complaintLine } from "./dialog.js";
import { code, h, painter, state } from "./dom.js";
import { filterBar, isFiltered, search, unfiltered } from "./filters.js";
import { number } from "./format.js";
import { pagedList } from "./list.js";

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
  /** @type {View["update"]} */
  const update = (_, generation) => {
    filters.sync();
    return list.refresh(generation);
  };
  return { element: h("div", { class: "feed" }, filters.element, list.element), update };
}

const REVIEWS = {
  decisions: {
    title: "To decide",
    about: "No session is given these proposed rules and held-back records until you approve them.",
  },
  pages: {
    title: "Outside text",
    about: "What came from the web and from MCP servers needs no decision. It stays out of sessions unless approved.",
  },
};

/** @returns {View} */
export function reviewView() {
  const chosen = () => (parameter("list") === "pages" ? "pages" : "decisions");
  const complaints = complaintLine();
  const dismissal = (/** @type {Entry} */ { id }) => {
    const onclick = attempt(complaints, () => call("PATCH", "record", { id }, { hidden: true }).then(redraw));
    return h("button", { onclick, title: "Hide it. The feed's Hidden filter still finds it" }, "Dismiss");
  };
  const list = pagedList(
    () => ({ project: parameter("project"), review: chosen(), after: parameter("after") }),
    () => state("Nothing waits for review"),
    dismissal,
  );
  const introduction = h("header", { class: "intro" });
  const paint = painter(
    introduction,
    (/** @type {["decisions" | "pages", Situation["review"], string]} */ [open, counts]) => {
      const tab = (/** @type {"decisions" | "pages"} */ name) =>
        h(
          "a",
          { href: link({ list: name }, "/review"), "aria-current": name === open && "page", "data-key": name },
          `${REVIEWS[name].title} (${number(counts[name])})`,
        );
      return [
        h("h1", {}, "Review"),
        h("div", { class: "tabs" }, tab("decisions"), tab("pages")),
        h("p", {}, REVIEWS[open].about),
      ];
    },
  );
  /** @type {View["update"]} */
  const update = ({ review }, generation) => {
    paint([chosen(), review, parameter("project")]);
    return list.refresh(generation);
  };
  return { element: h("div", { class: "feed" }, introduction, complaints, list.element), update };
}
