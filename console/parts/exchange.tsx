import { useState } from "react";
import { jsonText } from "../../src/core/base/json-text.js";
import type { TurnPreview } from "../../src/runner/background.js";
import { answeredText, busyText, endText, LEFT_OUT } from "../../src/runner/chat-wording.js";
import type { CallPart, TranscriptPart } from "../../src/runner/model/passages.js";
import type { Transcript } from "../../src/runner/transcripts.js";
import { Link } from "../address.js";
import { LiveCard } from "./card.js";
import { costText } from "./cost.js";
import { Badge, numbered } from "./page.js";
import { Reply } from "./reply.js";
import { Name, Names, Prose, Text } from "./text.js";

const TONES = {
  ran: "good",
  running: "",
  waiting: "warn",
  failed: "warn",
  unknown: "warn",
  refused: "danger",
  denied: "danger",
  not_run: "danger",
} as const;

/** One run of a chat: its goal, what the agent said and did, and how that came out. */
export function Exchange({ run, turn, currency }: { run: Transcript; turn: TurnPreview; currency: string }) {
  const { status, ending, approval, spent, passages, rests_on_untrusted: sources } = run;
  const [asWritten, setAsWritten] = useState(false);
  // A card outlasts its wait, hidden, so that it can still say that an answer came second.
  const [card, setCard] = useState(approval);
  if (approval !== undefined && approval !== card) setCard(approval);
  const hasSaid = passages.some(({ kind }) => kind === "said");
  return (
    <section className="exchange">
      {numbered(passages).map(([at, passage]) => (
        <div key={at} className={`passage ${passage.kind}`} data-depth={passage.depth}>
          <Passage passage={passage} asWritten={asWritten} />
        </div>
      ))}
      {status === "working" && <Turn {...turn} asWritten={asWritten} />}
      {card && (
        <div className={approval ? "asking" : "settled"}>
          <LiveCard key={card} id={card} />
        </div>
      )}
      {sources.length > 0 && hasSaid && (
        <p className="note warn">
          <span>
            What it says rests on untrusted content, which may have steered it: <Names of={sources} />
          </span>
        </p>
      )}
      {status === "ended" && ending !== "answered" && <NoAnswer run={run} />}
      <p className="aside tally">
        <span>{costText(spent, currency)}</span>
        <Link to={`/runs/${run.run}`}>Timeline and receipt</Link>
        {hasSaid && (
          <button type="button" className="plain" onClick={() => setAsWritten(!asWritten)}>
            {asWritten ? "Show formatted" : "Show as written"}
          </button>
        )}
      </p>
    </section>
  );
}

function Turn({ saying, busy, asWritten }: TurnPreview & { asWritten: boolean }) {
  if (saying === "") return <p className="quiet">{busy ? busyText(busy, Date.now()) : "Working…"}</p>;
  return (
    <div className="passage said">
      <Reply text={saying} asWritten={asWritten} />
    </div>
  );
}

function NoAnswer({ run: { reason = "", provider_said, passages } }: { run: Transcript }) {
  return (
    <p className="note danger">
      <span>
        No answer: <Text>{reason.replaceAll("`", "").replace(/\.?$/, ".")}</Text>
      </span>
      {passages.some(({ left_out }) => left_out) && (
        <span>The chat can go on, without what is marked as left out.</span>
      )}
      {provider_said && (
        <span>
          The provider said (only admins see this): <Name>{provider_said}</Name>
        </span>
      )}
    </p>
  );
}

function Passage({ passage, asWritten }: { passage: TranscriptPart; asWritten: boolean }) {
  const leftOut = passage.left_out && <Badge tone="danger">{LEFT_OUT}</Badge>;
  switch (passage.kind) {
    case "goal":
      return (
        <>
          <Prose>{passage.text}</Prose> {leftOut}
        </>
      );
    case "said":
      return (
        <>
          <Reply text={passage.text} asWritten={asWritten} />
          {passage.incomplete && <Badge tone="danger">incomplete</Badge>}
        </>
      );
    case "attachment":
      return (
        <>
          Attached <Name>{passage.name}</Name> {leftOut}
        </>
      );
    case "call":
      return <Call call={passage} />;
    default:
      return passage satisfies never;
  }
}

function Call({ call }: { call: CallPart }) {
  return (
    <details>
      <summary>
        <Name>{call.name}</Name> <Badge tone={TONES[call.end ?? "refused"]}>{endText(call)}</Badge>{" "}
        <span className="aside">
          <Text>{answeredText(call)}</Text>
        </span>{" "}
        {call.left_out && <Badge tone="danger">its result is {LEFT_OUT}</Badge>}
      </summary>
      <div className="block">
        <Text lines>{`${jsonText(call.args ?? null, 2)}\n\n${call.result ?? "No result."}`}</Text>
      </div>
    </details>
  );
}
