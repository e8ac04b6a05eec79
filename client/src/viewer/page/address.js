// The address holds all that a view shows, so that it can be linked and reloaded.

/** @typedef {Record<string, string | number | null>} Changes `null` removes a parameter. */

/** @param {string} name */
export function parameter(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/**
 * This address with changes. Another `path` keeps only the project.
 * @param {Changes} changes
 * @param {string} [path]
 */
export function link(changes, path) {
  const search = new URLSearchParams(path ? { project: parameter("project") } : location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) search.delete(name);
    else search.set(name, String(value));
  }
  return `${path ?? location.pathname}?${search}`;
}

/**
 * @param {string} address
 * @param {boolean} replacing Typing should not fill the history.
 */
export function go(address, replacing = false) {
  // The state holds the reader's place in a list, which opening a record does not change.
  history[replacing ? "replaceState" : "pushState"](history.state, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Tells the frame that this page has changed memory. */
export function redraw() {
  dispatchEvent(new Event("memorychange"));
}

/**
 * Follows the page's own links without loading it again.
 * @param {MouseEvent} event
 */
export function follow(event) {
  const anchor = event.target instanceof Element ? event.target.closest("a") : null;
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // A row outlives the address that it was made under.
  go(anchor.dataset.record ? link({ record: anchor.dataset.record }) : anchor.href);
}
