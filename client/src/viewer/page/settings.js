// Every setting, with its range and its source.

import { redraw } from "./address.js";
import { Failure, call, reason } from "./api.js";
import { ask } from "./dialog.js";
import { arrange, card, choices, code, fill, h } from "./dom.js";
import { counted, number } from "./format.js";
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
  const update = async (/** @type {Situation} */ { status }) => {
    /** @type {[{ settings: Setting[] }, void]} */
    const [{ settings }] = await Promise.all([call("GET", "settings"), keys.update(status.compression.provider)]);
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
      return h("select", shared, ...choices(form.names, form.names[0]));
    case "number":
      // A number field would change at a slip of the wheel or the spinner, and report any word as empty.
      return h("input", { ...shared, inputmode: "numeric", placeholder: "Not set", autocomplete: "off" });
    default:
      return h("input", { ...shared, placeholder: "Not set", spellcheck: "false", autocomplete: "off" });
  }
}

/**
 * Resolves to whether the person wants this retention, once they know what it erases.
 * @param {string} key
 * @param {string | null} typed
 */
async function confirmRetention(key, typed) {
  /** @type {{ days: number | null, loss: string | null }} */
  const { days, loss } = await call("POST", "retention", {}, { key, typed });
  if (days === null || (!loss && key !== "retention.record_days")) return true;
  const later = "Nothing is that old yet. Once it is, it is erased for good, in all projects, pinned or not.";
  return ask(
    `Keep only the last ${counted(days, "day")}?`,
    loss ? "Erase and save" : "Save",
    h("p", {}, loss ?? later),
  );
}

/** @param {Setting} first */
function field(first) {
  const { key, form, help } = first;
  const control = controlFor(first);
  const verdict = h("p", { id: `${key}-verdict`, role: "status" });
  const standing = h("div", { class: "standing" });
  const isSwitch = control instanceof HTMLInputElement && form.kind === "switch";
  let real = first;
  let shown = "";
  let justSaved = false;

  /** @param {string} message */
  const judge = (message, wrong = false) => {
    control.ariaInvalid = String(wrong);
    verdict.className = wrong ? "error" : "saved";
    fill(verdict, message);
  };
  const showRealValue = () => {
    if (isSwitch) control.checked = real.value === true;
    else control.value = plain(real.value);
  };
  /** @param {string | null} typed `null` removes the saved value. */
  const save = async (typed) => {
    try {
      if (key.startsWith("retention.") && !(await confirmRetention(key, typed))) {
        showRealValue();
        return judge("");
      }
      justSaved = true;
      await call("PATCH", "settings", {}, { key, typed });
      judge(typed === null ? "Reset" : "Saved");
      // The daemon's spelling of the value is shown, even if it is the one that was there before.
      justSaved = true;
      shown = "";
      redraw();
    } catch (error) {
      justSaved = false;
      // A mistyped value stays, marked as wrong, so that it can be mended.
      const isMistyped = error instanceof Failure && error.status === 400 && control.type === "text";
      if (!isMistyped) showRealValue();
      judge(`Not saved: ${error instanceof Error ? error.message : error}`, true);
    }
  };
  control.addEventListener("change", () => {
    if (isSwitch) save(String(control.checked));
    else save(form.kind === "list" ? control.value : control.value.trim() || null);
  });

  /** @param {Setting} setting */
  const show = (setting) => {
    if (JSON.stringify(setting) === shown) return;
    shown = JSON.stringify(setting);
    real = setting;
    if (!justSaved) judge("");
    justSaved = false;
    showRealValue();
    const { source, writable, locked } = setting;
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
