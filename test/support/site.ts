import { nextRun, ownerOf, startSession } from "../../src/core/sessions/sessions.js";
import { withoutUntrustedEnvelope } from "../../src/index.js";
import { ADMIN, guarded } from "./guarded.js";

const CAPABILITIES = [
  "list_pages",
  "read_page",
  "search_pages",
  "similar_pages",
  "write_page",
  "publish",
  "remember",
  "recall",
  "list_skills",
  "read_skill",
];

export const page = (body, fields = "type: help\nlocale: en") => `---\n${fields}\n---\n${body}\n`;

export const textOf = (reply) => withoutUntrustedEnvelope(reply.outcome.result.content[0].text);

/** A guard for an agent that holds every built-in, over these files. `fresh` gives it another, empty session. */
export async function site(files, declaration = {}, options = {}) {
  const world = await guarded({
    files,
    settings: { pages: { root: "site" } },
    declaration: {
      capabilities: CAPABILITIES,
      memory: { retention: "1d" },
      retrieval: { ref: ["live", "draft"] },
      ...declaration,
    },
    ...options,
  });
  const fresh = async (name = ADMIN.name) => {
    const starter = { ...ADMIN, name };
    const { id } = await startSession(world.ledger, ownerOf(world.policy(), name), world.time.now);
    const seat = world.seat({
      starter,
      run: await nextRun(world.ledger, id, world.policy(), { starter }, world.time.now),
    });
    const approved = async (...call) => {
      const held = await seat.call(...call);
      await world.answer(held);
      return seat.guard.call({ approval: held.approval });
    };
    return { ...seat, approved, marks: async () => (await world.ledger.session(id)).memory.marks };
  };
  return { ...world, fresh, ask: async (...call) => JSON.parse(textOf(await world.call(...call))) };
}
