// What a person does in the viewer. The Rust test of the same name prepares the memory, and checks it afterwards.

import assert from "node:assert/strict";

const row = (page, text) => page.locator("main .row", { hasText: text });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const see = (page, text) => page.getByText(text).first().waitFor();

export async function a_link_signs_in_once({ page, link, visit }) {
  await row(page, "Totals are kept in cents").waitFor();
  assert.equal(new URL(page.url()).hash, "");
  assert.deepEqual(await page.context().cookies(), []);
  assert.equal(await page.evaluate(() => localStorage.length), 0);
  await page.reload();
  await row(page, "Totals are kept in cents").waitFor();

  const second = await visit(link);
  await see(second, "That link has been used");
  assert.doesNotMatch(await second.content(), /cents/);
}

export async function a_hooks_record_arrives_live({ page, memward }) {
  await see(page, "No memory yet");
  const fire = (payload) =>
    memward(["hook", "claude-code"], JSON.stringify({ session_id: "live", cwd: process.cwd(), ...payload }));
  fire({ hook_event_name: "UserPromptSubmit", prompt: "The cart total is off by one" });
  fire({ hook_event_name: "PostToolUse", tool_name: "Edit", tool_input: { file_path: "cart.py", new_string: "x" } });
  fire({ hook_event_name: "Stop", last_assistant_message: "Fixed the cart total by rounding once." });
  await row(page, "Fixed the cart total").first().waitFor();
  await page.locator(".session", { hasText: "claude-code" }).waitFor();
  await page.locator(".day", { hasText: "Today" }).waitFor();
}

export async function search_and_filters_are_kept_in_the_address({ page }) {
  await row(page, "Routine change 299").waitFor();
  await page.locator(".foot").scrollIntoViewIfNeeded();
  await row(page, "Routine change 150").waitFor();

  await page.keyboard.press("/");
  await page.keyboard.type("webho");
  await see(page, "2 records");
  await page.keyboard.type("ok deduplicat");
  await page.locator("main mark", { hasText: "deduplicat" }).waitFor();
  await page.getByLabel("Filter by type").selectOption("decision");
  await see(page, "1 record");
  await page.reload();
  await row(page, "Webhooks are deduplicated").waitFor();
  assert.equal(await page.locator("main .row").count(), 1);

  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await page.locator("#record", { hasText: "The provider retries for three days" }).waitFor();
  await page.keyboard.press("Escape");
  await page.locator("main .row:focus").waitFor();
  await page.getByLabel("From").fill("2031-01-01");
  await see(page, "Nothing matches");
}

export async function a_long_list_goes_on_past_rows_that_share_a_time({ page }) {
  for (let shown = 100; shown < 1500; shown += 100) {
    await page.waitForFunction((rows) => document.querySelectorAll("main .row").length >= rows, shown);
    await page.locator(".foot").scrollIntoViewIfNeeded();
  }
  await page.getByRole("link", { name: "Go on from here" }).click();
  await row(page, "The oldest note").waitFor();
  await see(page, "51 records");
}

export async function records_are_approved_corrected_pinned_and_forgotten({ page }) {
  await page.getByRole("link", { name: "Review" }).click();
  await row(page, "The mail service allows").click();
  await button(page, "Approve").click();
  await see(page, "Nothing waits for review");

  await page.getByRole("link", { name: "Feed" }).click();
  await row(page, "Deploys run on Friday").click();
  await button(page, "Correct").click();
  await page.getByLabel("Title").fill("Deploys run on Monday<private> says Kim</private>");
  await button(page, "Save").click();
  await row(page, "Deploys run on Monday").waitFor();
  await button(page, "Pin").click();
  await row(page, "pinned").waitFor();

  await row(page, "A mistaken note").click();
  await page.locator("#record h2", { hasText: "A mistaken note" }).waitFor();
  await button(page, "Forget").click();
  await button(page, "Forget for good").click();
  await see(page, "This record is gone");
  await row(page, "A mistaken note").waitFor({ state: "detached" });
}

export async function settings_are_changed_and_a_key_is_set({ page }) {
  await page.getByRole("link", { name: "Settings" }).click();
  const count = page.getByLabel("context.observations");
  await count.fill("900");
  await count.press("Enter");
  await see(page, "must be a whole number from 1 to 200");
  await count.fill("12");
  await count.press("Enter");
  await see(page, "From a saved value");

  assert.ok(await page.getByLabel("listen.port").isDisabled());
  await see(page, "memward config set listen.port VALUE");

  await page.getByLabel("Key", { exact: true }).fill("dummy-key-0123");
  await button(page, "Set key").click();
  await see(page, "Only ever sent to https://api.anthropic.com");
  assert.equal(await page.getByLabel("Key", { exact: true }).inputValue(), "");
}

export async function markup_is_shown_as_text_in_every_view({ page }) {
  const markup = "<img src=x onerror=alert(1)><b id=planted>bold</b>";
  const shows = async (selector) => {
    await page.locator(selector, { hasText: markup }).first().waitFor();
    assert.equal(await page.locator("#planted, img[src=x]").count(), 0);
  };
  await shows("main .row");
  await page.getByLabel("Search memory").fill("planted <b");
  await page.locator("main mark").first().waitFor();
  await row(page, markup).first().click();
  await shows("#record h2");
  await shows("#record .prose");
  await page.getByRole("link", { name: "Context" }).click();
  await shows(".given");
  await page.locator(".injection summary").click();
  await shows(".injection .row");
  await page.getByRole("link", { name: "Overview" }).click();
  await page.locator(".chart .columns a").waitFor();
  await see(page, "bytes at start to session");
}

export async function locked_stopped_and_disconnected_are_shown({ page, memward, viewer, errors }) {
  await row(page, "Totals are kept in cents").click();
  await page.locator("#record h2").waitFor();
  memward(["lock"]);
  await see(page, "Memory is locked");
  await page.locator("#record").waitFor({ state: "hidden" });
  assert.doesNotMatch(await page.content(), /cents/);
  memward(["unlock"], "correct horse battery\n");
  await row(page, "Totals are kept in cents").waitFor();

  memward(["daemon", "stop"]);
  await see(page, "The daemon has stopped");
  assert.match(memward(["daemon", "stop"]), /was not running/);
  await button(page, "Try again").click();
  await see(page, "Memory is locked");
  viewer.kill();
  await see(page, "The viewer has stopped");
  // The browser reports each request that failed.
  errors.splice(0, Infinity, ...errors.filter((error) => !error.startsWith("Failed to load resource")));
}
