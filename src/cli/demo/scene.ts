import type { SignedReceipt } from "../../audit/receipt-format.js";
import type { RecordedAnswer } from "../../core/chain/records.js";
import type { Card } from "../../oversight/cards/card.js";

/** One thing that the demo shows. Apart from the goals and the agent's calls, all of it is read back from the run. */
export type Scene =
  | { readonly kind: "goal"; readonly text: string }
  | {
      readonly kind: "call";
      readonly tool: string;
      readonly args: object;
      readonly ran: boolean;
      readonly result: string;
    }
  | { readonly kind: "denied"; readonly card: Card }
  | { readonly kind: "waiting"; readonly card: Card; readonly link: string }
  | { readonly kind: "settled"; readonly answer?: RecordedAnswer }
  | { readonly kind: "outbox"; readonly recipients: readonly string[] }
  | { readonly kind: "receipt"; readonly signed: SignedReceipt };

/** Shows a scene as it happens. */
export type Show = (scene: Scene) => void;
