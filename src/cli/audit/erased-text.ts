/** The warning to print after a deletion, if the ledger could not be compacted at once. */
export function remainsLines(compacted: boolean): string[] {
  return compacted
    ? []
    : [
        "Backups will not hold it, but the ledger's files may, as it is large or busy. Run `mastbound db compact` at a quiet time.",
      ];
}
