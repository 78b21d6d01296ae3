import type { SignedReceipt } from "../../audit/receipt-format.js";
import { receiptSections } from "../../audit/receipt-wording.js";
import { sectionLines, timeOf } from "../output.js";

/** A receipt as lines for a terminal. */
export function receiptLines(signed: SignedReceipt): string[] {
  const { run, agent } = signed.receipt;
  return [`Receipt for run ${run} of ${agent}`, ...sectionLines(receiptSections(signed, timeOf))];
}
