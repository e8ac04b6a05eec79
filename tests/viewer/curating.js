// Tidying and correcting memory without harm.

import assert from "node:assert/strict";
import {
  agent,
  allowRefusals,
  answer,
  button,
  dialog,
  doubleClick,
  open,
  panel,
  row,
  see,
  stored,
  type,
  view,
} from "./steps.js";

const exported = (memward) => memward(["export", "--all-projects"]);

export async function a_slip_of_the_hand_erases_nothing({ page, memward }) {
  await view(page, "Settings");
  const days = page.getByLabel("retention.record_days");
  await days.press("ArrowUp");
  assert.equal(await days.inputValue(), "");
  await type(page, "retention.record_days", "1");
  await see(dialog(page), /erases 3 records .* in all projects/);
  await page.keyboard.press("Enter");
  await page.waitForFunction(() => document.getElementById("retention.record_days").value === "");
  assert.equal(memward(["config", "get", "retention.record_days"]).trim(), "");
  await type(page, "retention.record_days", "3000");
  await see(dialog(page), "erases 1 record ");
  await answer(page, "Erase and save");
  await see(page, "From a saved value");

  await doubleClick(page, button(page, "Remove the key for anthropic"), () => dialog(page).waitFor());
  await see(dialog(page), "Remove the key for anthropic?");
  await doubleClick(page, button(dialog(page), "Remove"), () =>
    button(page, "Remove the key for anthropic").waitFor({ state: "detached" }),
  );
  await button(page, "Remove the key for gemini").waitFor();
  assert.equal(await dialog(page).count(), 0);

  // The turn is still running, so its records are made again with each event.
  const fire = agent(memward, "running");
  const fetches = (name) =>
    fire("PostToolUse", {
      tool_name: "WebFetch",
      tool_use_id: name,
      tool_input: { url: `https://docs.example/${name}` },
      tool_response: { result: `The ${name} service allows fourteen requests in a second.` },
    });
  fire("UserPromptSubmit", { prompt: "Look up the limits of the services that we call" });
  fetches("mail");
  await view(page, "Review");
  await page.getByRole("link", { name: "Outside text" }).click();
  const id = await open(page, "docs.example/mail");
  await doubleClick(page, button(panel(page), "Approve"), () => button(page, "Withdraw approval").waitFor());
  await see(page, "Nothing waits for review");
  assert.deepEqual([stored(memward, id).approved, stored(memward, id).pinned], [true, undefined]);
  await button(page, "Pin").click();
  await button(page, "Unpin").waitFor();
  fire("PostToolUse", { tool_name: "Edit", tool_input: { file_path: "limits.py", new_string: "RATE = 14" } });
  fetches("billing");
  fire("Stop", { last_assistant_message: "Both services allow fourteen requests in a second." });
  await row(page, "docs.example/billing").waitFor();
  await view(page, "Rules");
  await row(page, "docs.example/mail").waitFor();
  assert.equal(await page.locator("main .row").count(), 1);
}

export async function only_the_chosen_records_are_hidden_approved_or_forgotten({ page, memward }) {
  const selected = page.getByRole("toolbar");
  const line = (text) => page.locator("main .line", { hasText: text });
  await open(page, "Receipts were sent twice", "bugfix");
  await button(page, "Pin").click();
  await button(page, "Unpin").waitFor();

  await view(page, "Review");
  await page.getByRole("link", { name: "Outside text" }).click();
  await open(page, "junk.example/forgotten");
  await button(page, "Forget").click();
  await see(dialog(page), /This erases 1 record\b/);
  await dialog(page).getByRole("checkbox").check();
  await dialog(page).locator("li", { hasText: "Receipts were sent twice" }).getByText("pinned").waitFor();
  await dialog(page).getByRole("checkbox").uncheck();
  await see(dialog(page), /This erases 1 record\b/);
  await answer(page, "Forget for good");
  await see(page, "This record is gone");
  await button(line("junk.example/dismissed"), "Dismiss").click();
  await line("junk.example/dismissed").waitFor({ state: "detached" });
  await line("docs.example/useful").getByRole("checkbox").check();
  await button(selected, "Approve").click();
  await answer(page, "Approve");
  await see(page, "Nothing waits for review");

  await view(page, "Feed");
  await page.getByLabel("Hidden").check();
  await see(page, /^1 record$/);
  await row(page, "junk.example/dismissed").press("x");
  await button(selected, "Unhide").click();
  await see(page, "Nothing matches");
  await page.getByLabel("Hidden").uncheck();

  await page.getByLabel("Filter by type").selectOption("prompt");
  await see(page, /^31 records$/);
  await line("Chore 29").getByRole("checkbox").click();
  await line("Chore 0")
    .getByRole("checkbox")
    .click({ modifiers: ["Shift"] });
  await see(selected, "30 selected");
  const before = exported(memward).match(/"kind":"observation"/g).length;
  await button(selected, "Forget").click();
  await see(dialog(page), /This erases 30 records\b/);
  await answer(page, "Forget for good");
  await see(page, /^1 record$/);
  assert.equal(exported(memward).match(/"kind":"observation"/g).length, before);

  await page.getByLabel("Filter by type").selectOption("summary");
  await see(page, /^2 records$/);
  await page.locator("main .line input").first().check();
  await button(selected, "Select all 2 shown").click();
  await button(selected, "Hide").click();
  await see(page, "Nothing matches");
}

async function correct(page, field, change) {
  await button(page, "Correct").click();
  const input = panel(page).getByLabel(field);
  await input.fill(change(await input.inputValue()));
}

async function save(page) {
  await button(page, "Save").click();
  await panel(page).locator("form").waitFor({ state: "detached" });
}

export async function corrections_are_kept_and_reach_the_next_session({ page, memward, errors }) {
  const text = panel(page).getByLabel("Text");
  const id = await open(page, "Receipts were sent twice", "bugfix");
  const { title } = stored(memward, id);
  await correct(page, "Text", (old) => `${old.replace("three times", "five times")}\nThe claim expires after an hour.`);
  const typed = await text.inputValue();
  const waysOut = [
    () => page.keyboard.press("Escape"),
    () => row(page, "Totals ignored the quantity").first().click(),
    () => view(page, "Settings"),
    () => page.evaluate(() => history.back()),
  ];
  for (const leave of waysOut) {
    await leave();
    await see(dialog(page), "Discard your correction?");
    await answer(page, "Cancel");
    await page.waitForURL((address) => address.searchParams.get("record") === id);
    assert.equal(await text.inputValue(), typed);
  }
  const asked = page.waitForEvent("dialog");
  await page.evaluate(() => setTimeout(() => location.reload()));
  await (await asked).dismiss();
  await save(page);
  assert.equal(stored(memward, id).title, title);

  const modelMade = await open(page, "Totals ignored the quantity");
  await correct(page, "Text", (old) => `${old}\nBundles count as one item.`);
  memward(["edit", modelMade, "--text", "A colleague says that totals are rounded twice."]);
  await button(page, "Save").click();
  await see(dialog(page), "totals are rounded twice");
  await answer(page, "Cancel");
  assert.match(stored(memward, modelMade).narrative, /rounded twice/);
  await button(page, "Save").click();
  await answer(page, "Save over it");
  await see(panel(page).locator("article > .prose"), "Bundles count as one item.");
  assert.equal(stored(memward, modelMade).title, "Totals ignored the quantity");

  await open(page, "Queue receipts in Redis");
  await button(page, "Correct").click();
  await panel(page).getByLabel("Type").selectOption("feature");
  await save(page);
  await panel(page)
    .locator(".marks", { hasText: /feature.*replaced/ })
    .waitFor();

  await page.getByLabel("Filter by type").selectOption("summary");
  await see(page, /^2 records$/);
  await open(page, "cart");
  await correct(page, "Text", () => "This session is about the cart of the wholesale shop.");
  await save(page);
  const fire = agent(memward, "totals");
  fire("UserPromptSubmit", { prompt: "Now add the coupons" });
  fire("PostToolUse", { tool_name: "Edit", tool_input: { file_path: "coupons.py", new_string: "x" } });
  fire("Stop", { last_assistant_message: "Added coupons, which apply before the tax." });
  await see(panel(page).locator("article > section .prose"), /coupons/i);
  await see(panel(page).locator("article > .prose"), "wholesale shop");

  await correct(page, "Title", () => "A title that is given up");
  await view(page, "Rules");
  await answer(page, "Discard");
  await see(page, "Rules in force");
  assert.doesNotMatch(exported(memward), /given up/);
  allowRefusals(errors);
}
