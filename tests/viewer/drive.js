// Runs one scenario in headless Chromium. tests/blackbox/viewer.rs calls it inside a sandbox.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import * as curating from "./curating.js";
import * as following from "./following.js";
import * as basics from "./scenarios.js";

const scenarios = { ...basics, ...curating, ...following };

const [name, modules, executablePath] = process.argv.slice(2);
const { chromium } = createRequire(`${modules}/`)("playwright-core");

const viewer = spawn("memward", ["view", "--no-open"], { stdio: ["ignore", "pipe", "inherit"] });
const [link] = await once(createInterface(viewer.stdout), "line");
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
const errors = [];

/** A page in a browser profile of its own. */
async function visit(address) {
  const page = await browser.newPage();
  page.setDefaultTimeout(30_000);
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));
  await page.goto(address);
  return page;
}

const memward = (args, input) => execFileSync("memward", args, { input, encoding: "utf8" });

try {
  await scenarios[name]({ page: await visit(link), link, visit, memward, viewer, errors });
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
  viewer.kill();
}
