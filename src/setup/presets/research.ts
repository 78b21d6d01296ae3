import { shellWord } from "../../base/shell.js";
import { OPEN_WEB } from "../../gate/grant.js";
import type { Preset } from "./preset.js";

/** The version that the catalog's labels were written from. */
const SERVER = "@playwright/mcp@0.0.86";

const named = (...tools: string[]) => tools.map((tool) => `browser.browser_${tool}`);

/** An isolated, signed-out browser, which holds nothing that is private. */
export function researchPreset(): Preset {
  const inputs = named("navigate_back", "click", "hover", "type", "press_key", "select_option");
  const browser = { command: "npx", args: ["-y", SERVER, "--isolated", "--headless", "--no-webmcp"] };
  return {
    agent: "researcher",
    autonomy: "propose",
    settings: { integrations: { browser: { ...browser, catalog: "playwright-isolated" } } },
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
      "The agent browses unasked, in an isolated browser that is signed in to nothing. It cannot upload, run",
      "scripts, or open a file: URL. What you type in its chat can reach any site, and it can open pages of",
      "your own network. It also fetches pages unasked with fetch_url, which keeps to the public internet.",
    ],
    next: (agent, configFile) => [
      "Now add this command to your client's MCP servers, under the name mastbound:",
      `  mastbound mcp --agent ${agent} --config ${shellWord(configFile)}`,
    ],
  };
}
