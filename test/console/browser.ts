import { spawnSync } from "node:child_process";
import { join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { signInUrl } from "../../src/host/server-address.js";

/**
 * One real Chromium for a `describe` block. Each tab is a browser of its own, and fails its test if it throws,
 * breaks the content security policy, or asks for anything beyond loopback, which it is never sent to.
 */
export function inChromium() {
  let browser;
  beforeAll(async () => {
    const executablePath = spawnSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).stdout.trim();
    browser = await chromium.launch({
      executablePath,
      args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    });
  });
  afterAll(() => browser?.close());
  const open = async (address, options = {}) => {
    const context = await browser.newContext({
      viewport: { width: 1100, height: 900 },
      locale: "en-GB",
      ...options,
    });
    context.setDefaultTimeout(20_000);
    const tab = await context.newPage();
    const faults = [];
    tab.on("pageerror", (error) => faults.push(error.message));
    tab.on(
      "console",
      (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()),
    );
    tab.on(
      "request",
      (request) => /^(file:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || faults.push(request.url()),
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await tab.goto(address);
    return tab;
  };
  const signIn = async ({ url, credentials }, path = "/", { as = "operator", ...options } = {}) =>
    open(signInUrl(url + path, await credentials.link(as, Date.now())), options);
  return { open, signIn };
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });

export const sees = (within, text) => within.getByText(text).first().waitFor();

/** The rules of axe that the page breaks, with where. */
export async function axeFindings(tab) {
  await tab.evaluate(axe.source);
  const { violations } = await tab.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
}

/** Whatever can be pressed on the page and is smaller than 44 px either way. A box or radio button counts as its label. */
export function smallTargets(tab) {
  return tab.locator("a, button, summary, input, select, textarea").evaluateAll((controls) =>
    controls.flatMap((control) => {
      const target = /^(radio|checkbox)$/.test(control.type) ? (control.labels[0] ?? control) : control;
      const { width, height } = target.getBoundingClientRect();
      const small = target.checkVisibility() && Math.min(width, height) < 43.9;
      return small ? [`${width} by ${height}: ${target.outerHTML.slice(0, 120)}`] : [];
    }),
  );
}

/** Checks the page on a dark phone and on a light desktop. With SCREENSHOTS set to a folder, it leaves pictures there. */
export async function looksRight(tab, name) {
  for (const [colorScheme, width] of [
    ["dark", 375],
    ["light", 1100],
  ]) {
    await tab.emulateMedia({ colorScheme });
    await tab.setViewportSize({ width, height: 900 });
    expect(await axeFindings(tab), name).toEqual([]);
    expect(await tab.evaluate("document.documentElement.scrollWidth"), name).toBe(width);
    if (width < 500) expect(await smallTargets(tab), name).toEqual([]);
    const folder = process.env.SCREENSHOTS;
    if (folder) await tab.screenshot({ path: join(folder, `${name}.${colorScheme}.png`), fullPage: true });
  }
}
