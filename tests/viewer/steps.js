// Steps that many scenarios take.

export const row = (page, text) => page.locator("main .row", { hasText: text });
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const see = (within, text) => within.getByText(text).first().waitFor();
export const dialog = (page) => page.getByRole("dialog");
export const panel = (page) => page.locator("#record");
export const view = (page, name) => page.locator("#views").getByRole("link", { name }).click();

/** Presses a button of the open question. */
export async function answer(page, name) {
  await button(dialog(page), name).click();
  await dialog(page).waitFor({ state: "detached" });
}

/** Opens the first row with this text, of one type if that is given, and resolves to its id. */
export async function open(page, text, type) {
  const rows = row(page, text).filter({ has: page.locator(type ? `[data-type=${type}]` : "[data-type]") });
  const id = await rows.first().getAttribute("data-record");
  await page.locator(`main .row[data-record="${id}"]`).click();
  await panel(page).locator("> header").getByText(`#${id}`, { exact: true }).waitFor();
  return id;
}

/** Two clicks on one spot, the second once `between` has let the page answer the first. */
export async function doubleClick(page, target, between) {
  await target.hover();
  await page.mouse.down();
  await page.mouse.up();
  await between();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

export async function type(page, label, text) {
  await page.getByLabel(label).fill(text);
  await page.getByLabel(label).press("Enter");
}

/** Scrolls to the end of the list until it has `count` rows. */
export function scrollToRows(page, count) {
  const scroll = (count) => {
    if (document.querySelectorAll("main .row").length >= count) return true;
    document.querySelector(".foot")?.scrollIntoView();
    return false;
  };
  return page.waitForFunction(scroll, count, { polling: 100 });
}

/** A function that sends one of Claude Code's hook events for this session. */
export function agent(memward, session_id) {
  return (hook_event_name, fields) =>
    memward(["hook", "claude-code"], JSON.stringify({ session_id, cwd: process.cwd(), hook_event_name, ...fields }));
}

export const stored = (memward, id) => JSON.parse(memward(["show", id, "--json"])).records[0];

/** The browser reports each request that was refused, and some scenarios ask for a refusal. */
export function allowRefusals(errors) {
  errors.splice(0, Infinity, ...errors.filter((error) => !error.startsWith("Failed to load resource")));
}
