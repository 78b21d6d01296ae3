import type { FlowEnd } from "../../src/audit/flow.js";
import type { CallOutcome } from "../../src/store/search/terms.js";
import { Badge } from "./page.js";
import { Name, Text } from "./text.js";

const ENDS = {
  allowed: { tone: "good", word: "Allowed" },
  approved: { tone: "good", word: "Approved" },
  watched: { tone: "warn", word: "Allowed while watched" },
  asked: { tone: "warn", word: "Held" },
  held: { tone: "warn", word: "Held" },
  not_run: { tone: "", word: "Asked, never ran" },
  denied: { tone: "danger", word: "Denied" },
  refused: { tone: "danger", word: "Refused" },
  failed: { tone: "", word: "Failed" },
} as const;

/** A call in one line: how it ended, its tool, and where it went or would have gone. `isOver` says that its run has ended. */
export function CallLine(props: {
  end: CallOutcome | FlowEnd;
  tool: string;
  to: string;
  times?: number;
  isOver: boolean;
}) {
  const { tool, to, times = 1, isOver } = props;
  const end = isOver && (props.end === "asked" || props.end === "held") ? "not_run" : props.end;
  return (
    <p className="call">
      <Badge tone={ENDS[end].tone}>{ENDS[end].word}</Badge>
      <Name>{tool}</Name>
      {to && <Text>{to}</Text>}
      {times > 1 && <span className="quiet">{times} times</span>}
    </p>
  );
}
