// The page says what is so: for the chosen project, about the past, and while things change around it.

import assert from "node:assert/strict";
import { button, open, row, scrollToRows, see, view } from "./steps.js";

export async function a_project_has_its_own_figures_and_history({ page, memward }) {
  await view(page, "Overview");
  await page.locator(".tiles strong").first().getByText("2", { exact: true }).waitFor();
  await see(page.locator(".log"), "to session early");
  assert.doesNotMatch(await page.locator(".log").innerText(), /elsewhere/);
  await see(page, /^Times given\s*26$/);
  await see(page, /^Searches by agents\s*1$/);
  await see(page, /^Records they opened\s*2$/);
  await page.getByLabel("Project").selectOption("blog");
  await page.locator(".tiles strong").first().getByText("1", { exact: true }).waitFor();
  await see(page.locator(".log"), "elsewhere");
  await page.getByLabel("Project").selectOption("shop");

  const [{ id }] = JSON.parse(memward(["search", "Friday", "--json"])).results;
  memward(["edit", String(id), "--title", "Deploys run on Monday", "--text", "Monday leaves time for repairs."]);
  await view(page, "Context");
  await see(page.locator(".given"), "Deploys run on Monday");
  await button(page, "Show older").click();
  const start = page.locator(".injection", { hasText: "Session start" });
  await start.locator("summary").click();
  await see(start, "Deploys run on Friday");
  assert.doesNotMatch(await start.innerText(), /Monday/);
  assert.equal(await page.locator(".injection").count(), 26);
  assert.match(await page.locator(".injection", { hasText: "A subagent" }).innerText(), /A subagent \d by title/);

  await page.getByLabel("Prompt").fill("Which okapi is my secret favourite?");
  await see(page, "No record clearly bears on this prompt");
  assert.doesNotMatch(page.url() + JSON.stringify(await page.evaluate(() => history.state)), /okapi/);
}

export async function the_page_follows_the_clock_and_the_terminal({ page, memward }) {
  const browser = await page.context().newCDPSession(page);
  const moveTo = (timezoneId) => browser.send("Emulation.setTimezoneOverride", { timezoneId });
  await moveTo("UTC");
  await page.clock.install({ time: "2026-03-04T23:50:00Z" });
  await page.reload();
  await see(page.locator(".day"), "Today");
  await see(row(page, "An evening note"), "22:30");
  await page.clock.fastForward("20:00");
  await see(page.locator(".day"), "Yesterday");
  await moveTo("Asia/Tokyo");
  await page.clock.fastForward("00:10");
  await see(page.locator(".day"), "Today");
  await see(row(page, "An evening note"), "07:30");

  await view(page, "Settings");
  const holds = (key, value) =>
    page.waitForFunction(([key, value]) => document.getElementById(key)?.value === value, [key, value]);
  await holds("context.observations", "50");
  memward(["pause"]);
  memward(["config", "set", "capture.exclude", "/srv/private"]);
  await page.clock.fastForward("00:10");
  await see(page, "Capture is paused");
  await holds("capture.exclude", "/srv/private");
  memward(["resume"]);
  memward(["config", "set", "context.observations", "7"]);
  await page.clock.fastForward("00:10");
  await page.getByText("Capture is paused").waitFor({ state: "detached" });
  await holds("context.observations", "7");
}

export async function a_long_feed_has_each_row_once_and_keeps_the_place({ page, memward }) {
  const landmark = row(page, "Note 250.");
  const top = () => landmark.evaluate((element) => element.getBoundingClientRect().top);
  const staysAt = async (wanted) => assert.ok(Math.abs((await top()) - wanted) < 2, `${await top()} is not ${wanted}`);
  const idOf = (text) => row(page, text).getAttribute("data-record");
  await scrollToRows(page, 300);
  await landmark.evaluate((element) => element.scrollIntoView({ block: "center" }));
  const place = await top();

  memward(["forget", await idOf("Note 440."), await idOf("Note 300."), "--yes"]);
  memward(["edit", await idOf("Note 200."), "--title", "Note 200. It was edited"]);
  const arrivals = Array.from({ length: 30 }, (_, at) => JSON.stringify({ title: `Arrival ${at}` }));
  memward(["import", "-"], arrivals.join("\n"));
  await row(page, "Arrival 29").waitFor();
  await row(page, "It was edited").waitFor();
  assert.equal(await row(page, "Note 300.").count(), 0);
  await staysAt(place);

  await page.waitForFunction(() => history.state?.place.rows > 300);
  await page.reload();
  await staysAt(place);
  await view(page, "Overview");
  await see(page, "Audit log");
  await page.goBack();
  await staysAt(place);
  await open(page, "Note 250.");
  await page.goBack();
  await page.locator("#record").waitFor({ state: "hidden" });
  await staysAt(place);

  await scrollToRows(page, 478);
  await see(page, /^478 records$/);
  const titles = await page.locator("main .title").allTextContents();
  assert.equal(new Set(titles).size, 478);
}
