import { describe, expect, test } from "vitest";
import { lacks } from "../support/programs.js";
import { button, inChromium, sees } from "./browser.js";
import { world } from "./world.js";

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { signIn } = inChromium();

  test("an error names a field by its label, and moves the focus there", async () => {
    const { server } = await world();
    const tab = await signIn(server, "/tokens");
    const refusal = async (name, expires, said) => {
      await tab.getByLabel("Name").fill(name);
      await tab.getByLabel("Expires in").fill(expires);
      await button(tab, "Make").click();
      await sees(tab.getByRole("alert"), said);
      expect(await tab.getByRole("alert").innerText()).not.toMatch(/body|expected/i);
      return tab.locator("[aria-invalid]:focus").getAttribute("name");
    };
    expect(await refusal("  ", "30d", "“Name” is empty")).toBe("name");
    expect(await refusal("nightly", "soon", "“Expires in” is not a duration")).toBe("expires");
    expect(await refusal("n".repeat(101), "30d", "“Name” is longer than 100 characters")).toBe("name");
  });

  test("an error that starts with a path or a name keeps its letters, and a sentence gets a capital", async () => {
    const { server, write, folder } = await world();
    const tab = await signIn(server, "/people");
    const opening = async (text) => {
      const strong = tab.getByRole("alert").locator("strong", { hasText: text });
      return strong.evaluate((element) => getComputedStyle(element, "::first-letter").textTransform);
    };
    await tab.getByLabel("Name").fill("operator");
    await button(tab, "Add").click();
    expect(await opening(/^operator is already there/)).toBe("none");
    await tab.goto(`${server.url}/cases/none`);
    expect(await opening(/^there is no/)).toBe("uppercase");
    write("mastbound.yaml", "nonsense: 1\n");
    await tab.goto(`${server.url}/integrations`);
    expect(await opening(folder)).toBe("none");
  });
});
