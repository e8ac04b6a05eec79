// Every setting, with its range and its source.

import { call, reason } from "./api.js";
import { arrange, card, choices, code, fill, h } from "./dom.js";
import { number } from "./format.js";
import { keysCard } from "./keys.js";

/** @type {Record<string, string>} */
const SECTIONS = {
  context: "What sessions are given",
  capture: "What is recorded",
  compression: "Compression by a model",
  retention: "How long it is kept",
  listen: "The API's port",
  connect: "A daemon elsewhere",
  key: "The passphrase",
};

/** @returns {View} */
export function settingsView() {
  const [element, keys] = [h("div", { class: "page narrow" }), keysCard()];
  /** @type {Map<string, HTMLElement>} */
  const cards = new Map();
  /** @type {Map<string, ReturnType<typeof field>>} */
  const fields = new Map();
  const update = async () => {
    /** @type {[{ settings: Setting[] }, void]} */
    const [{ settings }] = await Promise.all([call("GET", "settings"), keys.update()]);
    for (const setting of settings) {
      const section = setting.key.split(".")[0];
      if (!cards.has(section)) cards.set(section, card(SECTIONS[section] ?? section));
      if (!fields.has(setting.key)) {
        const made = field(setting);
        fields.set(setting.key, made);
        cards.get(section)?.append(made.element);
      }
      fields.get(setting.key)?.show(setting);
    }
    arrange(
      element,
      [...cards].flatMap(([section, made]) => (section === "compression" ? [made, keys.element] : [made])),
    );
  };
  return { element, update };
}

/** @param {SettingValue} value */
const plain = (value) => (Array.isArray(value) ? value.join(", ") : String(value ?? ""));

/** @param {Setting} setting */
function controlFor({ key: id, form }) {
  const shared = { id, "aria-describedby": `${id}-help ${id}-verdict` };
  switch (form.kind) {
    case "switch":
      return h("input", { ...shared, type: "checkbox", role: "switch" });
    case "choice":
      return h(
        "select",
        shared,
        ...choices(
          form.names.map((name) => [name, name]),
          form.names[0],
        ),
      );
    case "number":
      return h("input", { ...shared, type: "number", min: form.least, max: form.most, placeholder: "Not set" });
    default:
      return h("input", { ...shared, placeholder: "Not set", spellcheck: "false", autocomplete: "off" });
  }
}

/** @param {Setting} first */
function field(first) {
  const { key, form, help } = first;
  const [section, name] = key.split(".");
  const control = controlFor(first);
  const verdict = h("p", { id: `${key}-verdict`, role: "status" });
  const standing = h("div", { class: "standing" });
  const isSwitch = control instanceof HTMLInputElement && form.kind === "switch";
  let shown = "";

  /** @param {string} message */
  const judge = (message, wrong = false) => {
    control.ariaInvalid = String(wrong);
    verdict.className = wrong ? "error" : "saved";
    fill(verdict, message);
  };
  /** @param {SettingValue} value */
  const save = (value) =>
    call("PATCH", "settings", {}, { [section]: { [name]: value } }).then(
      () => judge("Saved"),
      (error) => judge(reason(error), true),
    );
  control.addEventListener("change", () => {
    if (!control.validity.valid) judge(`This must be ${first.allowed}.`, true);
    else save(isSwitch ? control.checked : form.kind === "list" ? control.value : control.value.trim() || null);
  });

  /** @param {Setting} setting */
  const show = (setting) => {
    if (JSON.stringify(setting) === shown) return;
    shown = JSON.stringify(setting);
    const { value, source, writable, locked } = setting;
    if (isSwitch) control.checked = value === true;
    else control.value = plain(value);
    control.disabled = !writable || source === "environment";
    const reset = h("button", { class: "plain", onclick: () => save(null).then(() => control.focus()) }, "Reset");
    if (locked) fill(standing, h("span", { class: "mark warn" }, "locked"), reason(locked));
    else if (source === "environment") fill(standing, "An environment variable sets this.");
    else if (!writable) fill(standing, "Change it in a terminal:", code(`memward config set ${key} VALUE`));
    else
      fill(
        standing,
        source !== "default" && `From ${source === "saved" ? "a saved value" : source}`,
        source === "saved" && reset,
      );
  };

  const range = form.kind === "number" && ` ${number(form.least)} to ${number(form.most)}.`;
  const about = h(
    "div",
    {},
    h("label", { for: key }, key),
    h(
      "p",
      { class: "quiet", id: `${key}-help` },
      `${help}.`,
      range,
      form.kind === "list" && " Separate them with commas.",
    ),
    standing,
  );
  return { element: h("div", { class: "setting" }, about, h("div", { class: "control" }, control, verdict)), show };
}
