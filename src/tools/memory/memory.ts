import { newId } from "../../core/chain/rows.js";
import { addMarks, NO_MARKS } from "../../core/gate/marks.js";
import type { Prepared } from "../../core/ports.js";
import type { Memories, Memory } from "../../store/memories.js";
import type { BuiltInContext } from "../ports.js";
import { overTexts } from "../search.js";
import { secretFault } from "../secret-fault.js";

const MOST_MEMORIES = 1000;

/** Prepares a `remember` call. */
export async function prepareRemember(
  store: Memories,
  { text }: { text: string },
  context: BuiltInContext,
): Promise<Prepared> {
  const { policy, now } = context;
  const full = (await heldBy(store, context)).length >= MOST_MEMORIES;
  return {
    facts: {},
    fault: full
      ? `it already keeps ${MOST_MEMORIES} memories, which is the limit. A person can remove some with \`mastbound memory forget\``
      : secretFault(text, policy.project.secrets),
    act: async ({ marks, run }) => {
      const expires_at = now + retentionIn(context);
      await store.add({ id: newId("m"), ...whose(context), created_at: now, expires_at, text, marks, run });
      return `Remembered until ${new Date(expires_at).toISOString()}.`;
    },
  };
}

/** Prepares `recall`. Even a search with no match reveals something, so the session gets the marks of every memory. */
export async function prepareRecall(
  store: Memories,
  { query, limit }: { query?: string; limit: number },
  context: BuiltInContext,
): Promise<Prepared> {
  const held = await heldBy(store, context);
  const matching = (words: string) =>
    overTexts(
      held.map(({ text }) => ({ body: text })),
      (index) => index.search(words, limit),
    ).flatMap(({ id }) => held[id] ?? []);
  return {
    facts: { inherited: held.map(({ marks }) => marks).reduce(addMarks, NO_MARKS) },
    act: async () => {
      const found = query?.trim() ? matching(query) : held.slice(0, limit);
      const memories = found.map(({ text, created_at }) => ({
        text,
        kept: new Date(created_at).toISOString(),
      }));
      return JSON.stringify({ memories }, null, 1);
    },
  };
}

/** Lists the agent's memories for this owner. A shortened retention time also applies to older ones. */
async function heldBy(store: Memories, context: BuiltInContext): Promise<Memory[]> {
  const oldest = context.now - retentionIn(context);
  return (await store.list(whose(context), context.now)).filter(({ created_at }) => created_at > oldest);
}

function whose({ policy, owner }: BuiltInContext) {
  const { grant, declaration } = policy.agent;
  return { project: policy.project.file, agent: grant.agent, agent_id: declaration.id ?? null, owner };
}

function retentionIn({ policy }: BuiltInContext): number {
  return policy.agent.declaration.memory?.retention ?? 0;
}
