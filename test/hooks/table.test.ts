import { expect, test } from "vitest";
import { classOf } from "../../src/core/gate/protected.js";
import { HOOK_CLIENTS, HOOKED_CLIENTS } from "../../src/doors/hooks/clients.js";
import { CLIENTS } from "./clients.js";

test.each(HOOKED_CLIENTS)(
  "the file that holds the hooks of %s is one that always needs a person",
  (client) => {
    const surroundings = { workspace: ["/work"], named: [], agentsIn: () => undefined };
    expect(classOf(`/work/${HOOK_CLIENTS[client].layout.file}`, surroundings)).toBe("client_settings");
  },
);

test("the hooks' tests have payloads for every client", () => {
  expect(CLIENTS.toSorted()).toEqual(HOOKED_CLIENTS.toSorted());
});
