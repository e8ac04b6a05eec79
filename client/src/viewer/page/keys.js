// Provider keys. One can be set or removed; nothing can read one.

import { call, reason } from "./api.js";
import { ask } from "./dialog.js";
import { card, choices, fill, h, painter } from "./dom.js";

const PROVIDERS = ["anthropic", "gemini", "openrouter", "ollama", "openai-compatible"];

export function keysCard() {
  const [list, verdict] = [h("div"), h("p", { role: "status" })];
  /**
   * @param {Promise<unknown>} request
   * @param {string} done
   */
  const report = (request, done) =>
    request.then(
      () => (fill(verdict, done).className = "saved"),
      (error) => (fill(verdict, reason(error)).className = "error"),
    );
  const paint = painter(list, (/** @type {{ provider: string, origin: string }[]} */ keys) =>
    keys.map(({ provider, origin }) => {
      const onclick = async () => {
        const warning = h("p", {}, "It cannot be read back, so you would have to paste it again.");
        const agreed = await ask(`Remove the key for ${provider}?`, "Remove", warning);
        if (agreed) report(call("DELETE", "keys", { provider }), "Removed");
      };
      const about = h(
        "div",
        {},
        h("b", {}, provider),
        h("p", { class: "quiet" }, `Sealed. Only ever sent to ${origin}.`),
      );
      const remove = h("button", { onclick, "aria-label": `Remove the key for ${provider}` }, "Remove");
      return h("div", { class: "setting" }, about, h("div", { class: "control" }, remove));
    }),
  );
  const provider = h("select", { "aria-label": "Provider" }, ...choices(PROVIDERS, PROVIDERS[0]));
  const key = h("input", {
    type: "password",
    "aria-label": "Key",
    placeholder: "Paste a key",
    autocomplete: "off",
    required: true,
  });
  const seal = (/** @type {Event} */ event) => {
    event.preventDefault();
    report(call("PUT", "keys", { provider: provider.value }, { key: key.value }), "Sealed");
    key.value = "";
  };

  const element = card(
    "Provider keys",
    h("p", { class: "quiet" }, "A key is sealed and bound to its provider's address. It cannot be read back."),
    list,
    h("form", { class: "buttons entry", onsubmit: seal }, provider, key, h("button", {}, "Set key")),
    verdict,
  );
  let offered = "";
  const update = async (/** @type {string} */ inUse) => {
    // Once the person has begun, the form is theirs: a key must not go to a provider that they did not see.
    if (inUse !== offered && PROVIDERS.includes(inUse) && !key.value) provider.value = inUse;
    offered = inUse;
    paint((await call("GET", "keys")).secrets);
  };
  return { element, update };
}
