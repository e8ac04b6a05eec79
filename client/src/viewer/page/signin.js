// Signing in with a link's code.

import { go } from "./address.js";
import { hasToken, reason, redeem } from "./api.js";
import { code, fill, h, state } from "./dom.js";

const SPENT = "That link has been used, or is too old.";
let complaint = "";

/** Spends the code in the address, and takes it out of the history. */
export async function signIn() {
  const fragment = location.hash.slice(1);
  if (!fragment) return;
  history.replaceState(null, "", location.pathname + location.search);
  complaint = (await redeem(fragment)) || hasToken() ? "" : SPENT;
}

/** A pasted link signs this tab in, and so keeps the view that it was opened on. */
export function signInForm() {
  const error = h("p", { class: "error", role: "alert" }, complaint);
  const pasted = h("input", {
    "aria-label": "Link",
    placeholder: "Paste a new link",
    required: true,
    autocomplete: "off",
  });
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    try {
      if (await redeem(pasted.value.trim().split("#").at(-1) ?? "")) go(location.href, true);
      else fill(error, SPENT);
    } catch (failure) {
      fill(error, reason(failure));
    }
  };
  const element = state(
    "Sign in",
    "Each link works once. Press Enter where ",
    code("memward view"),
    " runs, and it prints another.",
  );
  element.append(
    h("form", { class: "buttons entry", onsubmit }, pasted, h("button", { class: "primary" }, "Sign in")),
    error,
  );
  return element;
}
