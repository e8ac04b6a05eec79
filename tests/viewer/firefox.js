// A short pass through every view in Firefox. Playwright drives only its own build of Firefox, so this uses Puppeteer.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [modules, executablePath] = process.argv.slice(2);
const puppeteer = createRequire(`${modules}/`)("puppeteer-core");

const viewer = spawn("memward", ["view", "--no-open"], { stdio: ["ignore", "pipe", "inherit"] });
const [link] = await once(createInterface(viewer.stdout), "line");
const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath,
  defaultViewport: { width: 1280, height: 900 },
});

try {
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  const see = (selector, text) => {
    const find = (selector, text) =>
      [...document.querySelectorAll(selector)].find((found) => found.textContent.includes(text));
    return page.waitForFunction(find, {}, selector, text);
  };
  const click = async (selector, text) => (await see(selector, text)).click();

  await page.goto(link);
  await click("main .row:has([data-type=bugfix])", "Receipts were sent twice");
  await see("#record table code", "RETRY_LIMIT");
  await click("#record button", "Correct");
  await page.type("#record textarea", "Checked in Firefox. ");
  await page.keyboard.press("Escape");
  await click("dialog button", "Cancel");
  await click("#record button", "Save");
  await see("#record .prose", "Checked in Firefox.");
  await click("#record a", "Read the whole session");
  await see("main .message", "Customers get two receipts");

  const views = [
    ["Review", "Nothing waits for review"],
    ["Rules", "pnpm"],
    ["Context", "At the next start"],
    ["Overview", "Tokens given"],
    ["Settings", "retention.record_days"],
    ["Feed", "A mistaken note"],
  ];
  for (const [name, text] of views) {
    await click("#views a", name);
    await see("main", text);
  }

  await (await (await see("main .line", "A mistaken note")).$("input")).click();
  await click(".selection button", "Forget");
  await click("dialog button", "Forget for good");
  await page.waitForFunction(() => !document.body.textContent.includes("A mistaken note"));
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
  viewer.kill();
}
