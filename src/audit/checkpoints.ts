// Checkpoints of the ledger. A chain proves that a run is intact, but only a copy kept elsewhere proves that
// it existed.
import { z } from "zod";
import { MastboundError } from "../core/base/errors.js";
import { prunedEnd } from "../core/chain/rows.js";
import type { Ledger } from "../store/ledger.js";
import { isSignedBy } from "../store/signing.js";

const signedShape = z.object({
  checkpoint: z.strictObject({
    type: z.literal("mastbound checkpoint"),
    version: z.literal(1),
    at: z.string(),
    runs: z.array(z.tuple([z.string(), z.int(), z.string()])),
    history: z.strictObject({ seq: z.int(), hash: z.string() }).optional(),
  }),
  key: z.string(),
  signature: z.string(),
});

/** Every run that a ledger held at one moment: its id, its number of records, and the hash of the last. Likewise its history. */
export type Checkpoint = z.infer<typeof signedShape>["checkpoint"];

/** A signed checkpoint of the ledger as it is now. */
export async function checkpointOf(ledger: Ledger, now: number): Promise<z.infer<typeof signedShape>> {
  const runs: Checkpoint["runs"] = [];
  for await (const { id, records, head } of ledger.runs()) runs.push([id, records, head]);
  // A record that a power cut then lost would look as if someone had removed it.
  await ledger.sync();
  const at = new Date(now).toISOString();
  const checkpoint: Checkpoint = {
    type: "mastbound checkpoint",
    version: 1,
    at,
    runs,
    history: await ledger.history.end(),
  };
  return { checkpoint, key: ledger.signer.publicKey, signature: ledger.signer.sign(checkpoint) };
}

/** The checkpoint in a document, if this ledger's key signed it. */
export function trustedCheckpoint({ signer }: Ledger, data: unknown): Checkpoint {
  const signed = signedShape.safeParse(data).data;
  const unusable = (cause: string, hint: string) => new MastboundError("bad_input", cause, hint);
  if (signed === undefined)
    throw unusable("that is not a checkpoint", "Give a file that `mastbound audit checkpoint` printed.");
  if (signed.key !== signer.publicKey) {
    const hint = "Use the state folder that made it. If this is that folder, its key has been replaced.";
    throw unusable(`the checkpoint is signed by ${signed.key}, which is not this state folder's key`, hint);
  }
  if (!isSignedBy(signed.key, signed.checkpoint, signed.signature))
    throw unusable("the checkpoint has been changed since it was signed", "Use another copy of it.");
  return signed.checkpoint;
}

/** Returns how a run differs from its checkpoint, if it does. Records added since the checkpoint are fine. */
export async function checkpointFault(
  ledger: Ledger,
  [id, records, head]: Checkpoint["runs"][number],
): Promise<string | undefined> {
  const changed = "it is not what it was at the checkpoint";
  const run = await ledger.run(id);
  if (run && run.records >= records && (await ledger.hashAt(id, records)) === head) return undefined;
  const pruned = await ledger.pruned(id);
  if (pruned === undefined) return run ? changed : "it has been removed since the checkpoint";
  if (!isSignedBy(ledger.signer.publicKey, prunedEnd(pruned), pruned.signature))
    return "it has been removed, and the note that it was pruned is not signed by this state folder's key";
  return pruned.records > records || pruned.head === head ? undefined : changed;
}
