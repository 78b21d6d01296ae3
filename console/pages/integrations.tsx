import { useState } from "react";
import { counted } from "../../src/analysis/wording.js";
import type { IntegrationRow, ReviewView } from "../../src/doors/http/console/integrations.js";
import { useAction, useResource } from "../live.js";
import { Yes } from "../parts/form.js";
import { Badge, DiffLines, Empty, Heading, Loaded, ProblemNote } from "../parts/page.js";
import { Names, Text } from "../parts/text.js";
import { post } from "../server.js";

/** The MCP servers behind the gate. */
export function Integrations() {
  const listed = useResource<IntegrationRow[]>("/integrations");
  return (
    <>
      <Heading title="Integrations">
        A tool whose definition has changed is refused until you pin it again. Checking starts its server.
      </Heading>
      <Loaded from={listed}>
        {(integrations) =>
          integrations.length === 0 ? (
            <Empty title="No integrations yet">
              <code>mastbound init</code> finds your client's MCP servers.
            </Empty>
          ) : (
            <ul className="rows">
              {integrations.map((integration) => (
                <Row key={integration.name} integration={integration} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </>
  );
}

function Row({
  integration: { name, host, source, approved, tools, unlabelled },
}: {
  integration: IntegrationRow;
}) {
  const { act, busy, problem } = useAction();
  const [review, setReview] = useState<ReviewView>();
  const path = `/integrations/${encodeURIComponent(name)}`;
  const check = (code?: string) =>
    act(async () => {
      setReview(undefined);
      setReview(await post<ReviewView>(`${path}/review`, { code }));
    });
  const pin = (shown: ReviewView) =>
    act(async () => {
      await post(`${path}/approve`, { digest: shown.digest, code: shown.code });
      setReview({ ...shown, differs: false });
    });
  return (
    <li>
      <div>
        <p className="title">
          <Text>{name}</Text> {!approved && <Badge tone="warn">not approved</Badge>}
        </p>
        <p className="aside">
          <Text>{host ?? "unknown host"}</Text> · {counted(tools.length, "tool")} · <Text>{source}</Text>
        </p>
        {unlabelled.length > 0 && (
          <p className="aside">
            With no label, and so every effect: <Names of={unlabelled} />
          </p>
        )}
      </div>
      <button type="button" className="button" aria-disabled={busy} onClick={() => check()}>
        {busy ? "Asking the server…" : "Check for changes"}
      </button>
      {review?.differs === false && (
        <p className="note good" role="status">
          What it offers is what is pinned.
        </p>
      )}
      {review?.differs && (
        <div className="question">
          <p>
            <Text>{review.source}</Text>
          </p>
          {review.diffs.map(({ title, lines }) => (
            <section key={title}>
              <p className="title">
                <Text>{title}</Text>
              </p>
              {lines.length > 0 && <DiffLines lines={lines} />}
            </section>
          ))}
          <Yes primary onPress={() => (review.started ? pin(review) : check(review.code))}>
            {review.started ? "Pin these definitions" : "Start it"}
          </Yes>
        </div>
      )}
      <ProblemNote problem={problem} />
    </li>
  );
}
