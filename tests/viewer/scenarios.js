// What a person does in the viewer. The Rust test of the same name prepares the memory, and checks it afterwards.

import assert from "node:assert/strict";
import { agent, allowRefusals, answer, button, open, panel, row, scrollToRows, see, type, view } from "./steps.js";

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
  const fire = agent(memward, "live");
  fire("UserPromptSubmit", { prompt: "The cart total is off by one" });
  fire("PostToolUse", { tool_name: "Edit", tool_input: { file_path: "cart.py", new_string: "x" } });
  fire("Stop", { last_assistant_message: "Fixed the cart total by rounding once." });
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
  for (let count = 100; count <= 1500; count += 100) await scrollToRows(page, count);
  await page.getByRole("link", { name: "Go on from here" }).click();
  await row(page, "The oldest note").waitFor();
  await see(page, "51 records");
}

export async function records_are_approved_corrected_pinned_and_forgotten({ page, memward }) {
  await view(page, "Review");
  await page.getByRole("link", { name: "Outside text (1)" }).click();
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

  memward(["config", "set", "context.trust", "strict"]);
  await view(page, "Review");
  await open(page, "A mistaken note");
  await button(page, "Approve").click();
  await row(page, "A mistaken note").waitFor({ state: "detached" });

  await view(page, "Feed");
  await row(page, "A mistaken note").click();
  await page.locator("#record h2", { hasText: "A mistaken note" }).waitFor();
  await button(page, "Forget").click();
  await answer(page, "Forget for good");
  await see(page, "This record is gone");
  await row(page, "A mistaken note").waitFor({ state: "detached" });
}

export async function settings_are_changed_and_a_key_is_set({ page, errors }) {
  await page.getByRole("link", { name: "Settings" }).click();
  await type(page, "context.observations", "12");
  await see(page, "From a saved value");
  const mistakes = [
    ["context.observations", "900", "a whole number from 1 to 200"],
    ["context.full_count", "all", "a whole number from 0 to 20"],
    ["compression.daily_tokens", "off", "a whole number from 0 to"],
    ["capture.skip_tools", "Bash Edit", "comma"],
  ];
  for (const [key, typed, remedy] of mistakes) {
    await type(page, key, typed);
    await page.locator(`[id="${key}-verdict"]`, { hasText: new RegExp(`Not saved: .*${remedy}`) }).waitFor();
  }

  assert.ok(await page.getByLabel("listen.port").isDisabled());
  await see(page, "memward config set listen.port VALUE");

  assert.equal(await page.getByLabel("Provider", { exact: true }).inputValue(), "openai-compatible");
  await page.getByLabel("Provider", { exact: true }).selectOption("anthropic");
  await page.getByLabel("Key", { exact: true }).fill("dummy-key-0123");
  await button(page, "Set key").click();
  await see(page, "Only ever sent to https://api.anthropic.com");
  assert.equal(await page.getByLabel("Key", { exact: true }).inputValue(), "");
  allowRefusals(errors);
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
  await button(page, "Forget").click();
  await shows("dialog li");
  await answer(page, "Cancel");
  await page.getByRole("link", { name: "Read the whole session" }).click();
  await see(page, "No conversation is kept");
  await page.getByRole("link", { name: "Context" }).click();
  await shows(".given");
  await page.locator(".injection summary").click();
  await shows(".injection .given");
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

  await view(page, "Settings");
  await page.getByLabel("context.on_read").waitFor();
  memward(["daemon", "stop"]);
  await see(page, "The daemon has stopped");
  await type(page, "context.observations", "12");
  await see(page, "Not saved: the daemon has stopped");
  assert.equal(await page.getByLabel("context.observations").inputValue(), "50");
  await page.getByLabel("context.on_read").click();
  await see(page.locator(".setting", { hasText: "context.on_read" }), "Not saved");
  assert.ok(await page.getByLabel("context.on_read").isChecked());
  assert.match(memward(["daemon", "stop"]), /was not running/);
  await button(page, "Try again").click();
  await see(page, "Memory is locked");
  viewer.kill();
  await see(page, "The viewer has stopped");
  allowRefusals(errors);
}

export async function long_records_rules_and_sessions_are_read({ page, memward }) {
  const id = await open(page, "Receipts were sent twice", "bugfix");
  const text = panel(page).locator("article > .prose");
  await text.locator("h4", { hasText: "The cause" }).waitFor();
  await text.locator("table td code", { hasText: "RETRY_LIMIT" }).waitFor();
  await text.locator("pre", { hasText: "def claim(order):" }).waitFor();
  await text.locator("ol > li strong", { hasText: "The worker" }).waitFor();
  assert.doesNotMatch(await text.innerText(), /\*\*|```|\|---|## /);
  assert.doesNotMatch(await page.locator("main .rows").innerText(), /\*\*|`/);
  await see(text, "__init__.py");
  await see(text, "https://mail.example/limits");
  assert.equal(await text.locator("a").count(), 0);
  assert.match(await panel(page).locator(".timed time").first().innerText(), /^\d{4}-\d\d-\d\d \d\d:\d\d$/);
  await button(page, "Full width").click();
  await page.locator("main").waitFor({ state: "hidden" });

  await panel(page).locator(".message[data-speaker=user]", { hasText: "Add the claim" }).waitFor();
  await page.getByRole("link", { name: "Read the whole session" }).click();
  await see(page, "The end of the session");
  const speakers = await page.locator("main .conversation > .message b").allInnerTexts();
  assert.deepEqual(speakers, ["You", "The agent", "You", "The agent"]);
  await page.locator("main .message table").waitFor();
  await page.getByText("1 command").click();
  await page.locator("main .message pre", { hasText: "pytest tests/mail" }).waitFor();

  await view(page, "Feed");
  await page.getByLabel("Search memory").fill(`#${id}`);
  await see(page, /^1 record$/);
  await row(page, "Receipts were sent twice").waitFor();

  await view(page, "Review");
  await row(page, "Use table tests for parsers").getByText("proposed rule").waitFor();
  await open(page, "Use table tests for parsers");
  await button(panel(page), "Approve").click();
  await see(page, "Nothing waits for review");

  await view(page, "Rules");
  const rule = (words) => page.locator("main .line", { hasText: words });
  await button(rule("pnpm"), "Edit").click();
  await page.getByLabel("Text").fill("Always use bun in this repository.");
  await button(page, "Save").click();
  await rule("Always use bun").waitFor();
  await button(rule("table tests"), "Remove").click();
  await answer(page, "Remove");
  await rule("table tests").waitFor({ state: "detached" });
  assert.doesNotMatch(memward(["rules"]), /table tests|pnpm/);
}
