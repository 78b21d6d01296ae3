import { join } from "node:path";
import which from "which";
import type { Machine } from "../../config/machine.js";
import { OPEN_WEB } from "../../core/gate/grant.js";
import { gatewayEntry } from "../clients/gateway-entry.js";
import type { Preset } from "./preset.js";

/** The version that the catalog's labels were written from. */
const SERVER = "@playwright/mcp@0.0.86";

const MOST_SAVED_BYTES = 50_000_000;

const named = (...tools: string[]) => tools.map((tool) => `browser.browser_${tool}`);

/** An isolated, signed-out browser, which holds nothing that is private. `program` starts this Mastbound. */
export function researchPreset({ env, home }: Machine, program: () => readonly string[]): Preset {
  const inputs = named("navigate_back", "click", "hover", "type", "press_key", "select_option");
  const chromium = chromiumOn(env.PATH);
  const args = ["-y", SERVER, "--isolated", "--headless", "--no-webmcp"];
  // The server saves snapshots and downloads unasked. In the workspace they would be a stranger's files with no marks.
  args.push("--output-dir", join(home, "browser"), "--output-max-size", String(MOST_SAVED_BYTES));
  if (chromium) args.push("--executable-path", chromium);
  return {
    agent: "researcher",
    autonomy: "propose",
    settings: { integrations: { browser: { command: "npx", args, catalog: "playwright-isolated" } } },
    capabilities: ["fetch_url"],
    hosts: [{ host: OPEN_WEB, purpose: "Read the public web" }],
    tools: [
      {
        name: [...named("navigate", "snapshot", "find", "wait_for"), ...inputs],
        host: OPEN_WEB,
        purpose: "Read the public web",
      },
    ],
    permits: [
      {
        comment: "Browsing goes unasked for as long as the session has read nothing private.",
        tools: named("navigate"),
        args: { url: { scheme: ["https", "http"] } },
      },
      {
        comment: "So does fetching a page.",
        tools: ["fetch_url"],
        args: { url: { scheme: ["https", "http"] } },
      },
      {
        comment: "The browser is signed in to nothing, so these act as any stranger could.",
        tools: inputs,
        args: "any",
      },
    ],
    summary: [
      `This starts \`npx -y ${SERVER}\` once, to pin it.`,
      `It drives ${chromium ?? "Google Chrome, which must be installed"}.`,
      "The agent browses unasked, in an isolated browser that is signed in to nothing. It cannot upload, run",
      "scripts, or open a file: URL. What you type in its chat can reach any site. It also fetches pages",
      "unasked with fetch_url. Both keep to the public internet, and off this machine and your own network.",
    ],
    next: (agent, configFile) => [
      "Now add this to your client's MCP servers, in place of any other browser, and restart the client:",
      `  "mastbound": ${JSON.stringify(gatewayEntry({ program: program(), agent, configFile }, home))}`,
    ],
  };
}

/** Finds Chromium if Google Chrome is not installed, since the server looks only for Chrome. */
function chromiumOn(path = ""): string | undefined {
  const find = (name: string) => which.sync(name, { path, nothrow: true }) ?? undefined;
  return find("google-chrome") ? undefined : (find("chromium") ?? find("chromium-browser"));
}
