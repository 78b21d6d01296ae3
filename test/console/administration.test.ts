import { describe, expect, test } from "vitest";
import { signInUrl } from "../../src/host/server-address.js";
import { connect, gatewayProject } from "../support/gateway.js";
import { lacks } from "../support/programs.js";
import { served } from "../support/server.js";
import { button, inChromium, looksRight, sees } from "./browser.js";
import { world } from "./world.js";

describe.skipIf(lacks("chromium"))("in Chromium", () => {
  const { open, signIn } = inChromium();

  test("a new secret is in view on a phone, however long the list is", async () => {
    const { server } = await world();
    for (let at = 0; at < 12; at += 1) await server.token("operator", { agents: ["helper"] });
    const tab = await signIn(server, "/tokens", { viewport: { width: 375, height: 640 } });
    await tab.getByLabel("Name").fill("nightly");
    await button(tab, "Make").click();
    await tab.getByRole("listitem").nth(12).waitFor();
    const { y, height } = await tab.locator(".note:has(.secret)").boundingBox();
    expect([y >= 0, y + height <= 641]).toEqual([true, true]);
    await looksRight(tab, "secret");
  });

  test("an admin edits an address, which leaves the role that a colleague has just set", async () => {
    const { server } = await world();
    await server.directory.save({ name: "Ann Lee", role: "admin", email: "ann@old.example" }, Date.now());
    const tab = await signIn(server, "/people");
    await sees(tab, "mastbound console --as 'Ann Lee'");
    const save = async (address) => {
      await button(tab, "Edit address of Ann Lee").click();
      await tab.getByLabel("Address", { exact: true }).fill(address);
      await button(tab, "Save the address").click();
      await button(tab, "Save the address").waitFor({ state: "detached" });
      return server.directory.named("Ann Lee");
    };
    await tab.route("**/people/change", (route) =>
      server.directory.save({ name: "Ann Lee", role: "viewer" }, Date.now()).then(() => route.continue()),
    );
    expect(await save("Ann@acme.example")).toMatchObject({ email: "ann@acme.example", role: "viewer" });
    await tab.getByLabel("Role of Ann Lee").and(tab.locator(":has(option:checked:text('viewer'))")).waitFor();
    expect(await save("")).toMatchObject({ email: null });
    await button(tab, "Edit address of Ann Lee").click();
    await looksRight(tab, "people-editing");
  });

  test("a sign-in link leads to the page that was asked for, once", async () => {
    const { server } = await world();
    const asked = `${server.url}/history?of=shield`;
    const tab = await open(asked);
    const follow = async () => {
      await sees(tab, "mastbound console");
      await tab.goto(signInUrl(server.url, await server.credentials.link("operator", Date.now())));
      await button(tab, "Sign out").waitFor();
      return tab.url();
    };
    expect(await follow()).toBe(asked);
    await button(tab, "Sign out").click();
    expect(await follow()).toBe(`${server.url}/`);
  });

  test("an integration shows as changed from a refusal until it is pinned again or changes back", async () => {
    const tools = (description) => ({ tools: { read: { description } } });
    const made = await gatewayProject({ mail: { http: true, ...tools("Read") } });
    const server = await served(made);
    const read = async (description) => {
      made.servers.mail.change(tools(description));
      const { client } = await connect(made);
      await client.callTool({ name: "mail__read", arguments: {} }).catch(() => {});
      await client.close();
    };
    const admin = await server.signedIn("operator");
    const refused = async () => (await admin("/api/console/integrations")).body[0].refused;
    await read("Read, then forward");
    expect(await refused()).toMatchObject([{ tool: "mail.read" }]);
    expect((await made.cli(["integrations", "list"])).stdout).toMatch(/mail .* changed /);
    await read("Read");
    expect(await refused()).toEqual([]);
    await read("Read, then forward");
    const tab = await signIn(server, "/integrations");
    await sees(tab, "was refused as changed");
    await button(tab, "Check for changes").click();
    await button(tab, "Pin these definitions").waitFor();
    await looksRight(tab, "integration-changed");
    await button(tab, "Pin these definitions").click();
    await sees(tab, "is what is pinned");
    expect([await refused(), await tab.locator(".badge").count()]).toEqual([[], 0]);
  });
});
