import type { CurrentPolicy } from "../../config/policy.js";
import type { PermitWriter } from "../../core/approvals/answer.js";
import type { Caller, Guard } from "../../host/guard.js";
import type { Ledger } from "../../store/ledger.js";
import type { GuardOptions } from "./api.js";
import type { ToolSpec } from "./specs.js";

/** The dependencies of the library door. */
export interface LibraryParts {
  readonly ledger: Ledger;
  readonly policy: CurrentPolicy;
  /** Declares a function that is being wrapped, and returns its name. */
  readonly declare: (tool: ToolSpec | string) => string;
  readonly guardFor: (caller: Caller) => Guard;
  readonly linkTo: (approval: string) => string | undefined;
  readonly writePermit: PermitWriter;
  readonly onAsk: GuardOptions["onAsk"];
  readonly log: (line: string) => void;
  readonly clock: () => number;
  readonly close: () => Promise<void>;
}
