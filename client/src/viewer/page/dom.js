// Building the page. Text only ever becomes text nodes, and the content security policy refuses any other way.

import { calendar } from "./format.js";

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * An element. A key that starts with `on` is a listener; `false` and `null` leave an attribute out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} attributes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces the children. Focus moves to the new element with the same `data-key`.
 * @template {HTMLElement} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  const present = children.filter((child) => child !== false && child != null && child !== "");
  parent.replaceChildren(...present.map((child) => (child instanceof Node ? child : String(child))));
  if (key) find(`[data-key="${CSS.escape(key)}"]`, parent)?.focus({ preventScroll: true });
  return parent;
}

/**
 * Gives `parent` these children, and leaves alone those that it has, so that focus, selection and scrolling hold.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(/** @type {Element[]} */ (children));
  const focused = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  if (focused) find(`[data-key="${CSS.escape(focused)}"]`, parent)?.focus({ preventScroll: true });
}

/**
 * A function that draws into `parent`, unless it drew the same data last, on the same day.
 * @template Data
 * @param {HTMLElement} parent
 * @param {(data: Data) => Child[]} draw
 */
export function painter(parent, draw) {
  let drawn = "";
  return (/** @type {Data} */ data) => {
    const now = JSON.stringify([data, calendar()]);
    if (now !== drawn) fill(parent, ...draw(data));
    drawn = now;
  };
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export function find(selector, within = document) {
  return /** @type {HTMLElement | null} */ (within.querySelector(selector));
}

/** @param {string} id An element of index.html. */
export function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * What stands in a view's place when there is nothing to show.
 * @param {string} title
 * @param {...Child} explanation
 */
export function state(title, ...explanation) {
  return h("div", { class: "state" }, h("h2", {}, title), h("p", {}, ...explanation));
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
  return h("section", { class: "card" }, h("h2", {}, title), ...children);
}

/** @param {string} text */
export function code(text) {
  return h("code", {}, text);
}

/**
 * @param {(string | [value: string, label: string])[]} options A lone value is its own label.
 * @param {string} chosen
 */
export function choices(options, chosen) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  const known = pairs.some(([value]) => value === chosen) ? pairs : [...pairs, [chosen, chosen]];
  return known.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
}

/**
 * Runs `action` once the calls have paused.
 * @param {() => unknown} action
 */
export function debounced(action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 120);
  };
}
