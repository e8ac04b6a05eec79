// Markdown, from the tree that the viewer's server makes of it.

import { h } from "./dom.js";
import { visible } from "./format.js";

/** @param {Markdown} tree */
export function prose(tree) {
  return tree.length > 0 && h("div", { class: "prose" }, ...tree.map(build));
}

/**
 * @param {Markdown[number]} node
 * @returns {HTMLElement | string}
 */
function build(node) {
  if (typeof node === "string") return visible(node);
  return h(node.tag, { start: node.start }, ...node.children.map(build));
}
