// What a model is told of a call that did not run, in the same words at every door.

/** Where a person can answer a held call. */
export interface ApprovalDirections {
  /** The address of an approval's card, if a console is known. */
  readonly cardOf: (approval: string) => string | undefined;
  /** What a `mastbound` command needs added to find this ledger. Left out if the person may be on another machine. */
  readonly commandSuffix?: string;
}

interface Reasons {
  readonly reason: string;
  readonly codes: readonly string[];
}

/** The instruction for a door at which a held call is resumed by making it again. */
export const CALL_AGAIN = "make the very same call again";

/** The text for a call that waits for a person. `next` is what the model must do once they have approved. */
export function heldText(
  { approval, reason, codes }: Reasons & { readonly approval: string },
  { card, commandSuffix }: { readonly card?: string; readonly commandSuffix?: string },
  next: string,
): string {
  const commands = ["approve", "deny"].map(
    (verb) => `  mastbound approvals ${verb} ${approval}${commandSuffix}`,
  );
  const ways = [
    ...(card ? [`They can see the whole call, and answer, at ${card}`] : []),
    ...(commandSuffix === undefined
      ? []
      : ["They can see the whole call, and answer, in a terminal:", ...commands]),
  ];
  return [
    `Mastbound is holding this call, and nothing has been done: ${reason} (${codes.join(", ")}).`,
    `Tell the person that it is waiting${ways.length > 0 ? "" : `, as ${approval}`}.`,
    ...ways,
    `Once they have approved, ${next}.`,
  ].join("\n");
}

/** The text for a call that a rule refused. */
export function refusedText({ reason, codes }: Reasons): string {
  return `Mastbound refused this call${codes.length > 0 ? ` (${codes.join(", ")})` : ""}: ${reason}.`;
}

/** The text for a call that could not be decided or recorded. */
export function failedText({ reason }: Pick<Reasons, "reason">): string {
  return `Mastbound refused this call, and nothing was done: ${reason}`;
}
