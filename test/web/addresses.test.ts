import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { checkedLookup, isGlobal } from "../../src/sandbox/network/addresses.js";
import { gateIn } from "../support/gate.js";
import { project } from "../support/project.js";

const PUBLIC = "93.184.215.14";
const naming = (...hosts) => gateIn(project(), {}).grantOf({ hosts: hosts.map((host) => ({ host })) });
const resolving =
  (...addresses) =>
  async () =>
    addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
const REFUSED = { code: "not_allowed" };

test("only an address on the public internet is global", () => {
  const others = `0.0.0.0 0.1.2.3 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1
    192.0.0.8 198.18.0.1 203.0.113.5 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1
    fd12::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:7f00:1 ::ffff:${PUBLIC} ::7f00:1 64:ff9b::7f00:1
    2002:7f00:1:: 2001::1 2001:db8::1 4000::1 0x7f.1 nonsense`.split(/\s+/);
  expect(others.filter((address) => isGlobal(address, []))).toEqual([]);
  expect([PUBLIC, "2606:2800:21f::1"].map((address) => isGlobal(address, []))).toEqual([true, true]);
});

test("this machine's own public address is not global", () => {
  expect(isGlobal("2606:2800:21f:0::1", ["2606:2800:21f::1"])).toBe(false);
});

test("the open web does not include a name with any address that is not global", async () => {
  const grants = [naming("open_web")];
  await expect(checkedLookup(grants, "a.example", resolving(PUBLIC))).resolves.toBeTypeOf("function");
  await expect(checkedLookup(grants, "a.example", resolving(PUBLIC, "10.0.0.1"))).rejects.toMatchObject(
    REFUSED,
  );
  await expect(checkedLookup(grants, "[::1]", resolving(PUBLIC))).rejects.toMatchObject(REFUSED);
  await expect(checkedLookup(grants, "open_web", resolving("10.0.0.1"))).rejects.toMatchObject(REFUSED);
  await expect(checkedLookup(grants, "a.example", resolving())).rejects.toMatchObject({ code: "not_found" });
});

test("a private address needs its host named by the supervisor too", async () => {
  const lookUp = (...grants) => checkedLookup(grants, "wiki.example", resolving("10.0.0.1"));
  await expect(lookUp(naming("wiki.example"))).resolves.toBeTypeOf("function");
  await expect(lookUp(naming("wiki.example"), naming("open_web"))).rejects.toMatchObject(REFUSED);
});

test("a connection goes to the very address that was checked, after one lookup", async () => {
  const server = createServer((socket) => socket.end("here")).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const asked = [];
  const lookup = await checkedLookup([naming("wiki.example")], "wiki.example", (name) => {
    asked.push(name);
    return resolving("127.0.0.1")();
  });
  for (const autoSelectFamily of [true, false]) {
    const socket = connect({ host: "wiki.example", port: server.address().port, lookup, autoSelectFamily });
    expect(String(await once(socket, "data"))).toBe("here");
  }
  expect(asked).toEqual(["wiki.example"]);
});
