import { type ComponentProps, useState } from "react";
import { AUTONOMIES } from "../../src/core/gate/grant.js";
import type { AgentRow } from "../../src/doors/http/console/agents.js";
import type { TokenRow } from "../../src/doors/http/console/people.js";
import { useAction, useResource } from "../live.js";
import { ActionForm, Choice, Confirmed, type Fields } from "../parts/form.js";
import { Badge, Empty, Heading, Loaded, ProblemNote } from "../parts/page.js";
import { Restraints } from "../parts/restraints.js";
import { Secret } from "../parts/secret.js";
import { Names, Text, timeText } from "../parts/text.js";
import { post } from "../server.js";

type NewSecret = ComponentProps<typeof Secret>;

/** Tokens for a person's own programs, and connections for outside apps. */
export function Tokens() {
  const listed = useResource<TokenRow[]>("/tokens");
  const [secret, setSecret] = useState<NewSecret>();
  return (
    <>
      <Heading title="Tokens">
        A token is for your own program, and a connection for an outside app. Neither can approve a call.
      </Heading>
      <NewToken onMade={setSecret} />
      {secret && <Secret {...secret} />}
      <Loaded from={listed}>
        {(tokens) =>
          tokens.length === 0 ? (
            <Empty title="No tokens or connections">Make one above.</Empty>
          ) : (
            <ul className="rows">
              {tokens.map((token) => (
                <Row key={token.id} token={token} onRevoke={() => setSecret(undefined)} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </>
  );
}

function Row({ token, onRevoke }: { token: TokenRow; onRevoke: () => void }) {
  const { act, problem } = useAction();
  return (
    <li>
      <div>
        <p className="title">
          <Text>{token.name ?? token.id}</Text> <Badge>{token.kind}</Badge>{" "}
          {token.typed && <Badge tone="warn">typed</Badge>}
        </p>
        <p className="aside">
          <Text>{`${token.person} as ${token.agents?.join(" or ")} · ${token.autonomy} · until ${timeText(token.expires_at)}`}</Text>{" "}
          <Names of={token.tools ?? []} />
        </p>
      </div>
      {token.agents?.map((agent) => (
        <Restraints key={agent} agent={agent} owner={token.person} />
      ))}
      {token.status === "held" && <Badge tone="warn">held since a restore</Badge>}
      {token.status === "agent_replaced" && <Badge tone="warn">refused: its agent has another id now</Badge>}
      {token.status !== "revoked" && token.status !== "expired" ? (
        <Confirmed
          label="Revoke"
          question="Whatever uses it is refused from its next request."
          yes="Yes, revoke it"
          onYes={() => {
            onRevoke();
            act(() => post(`/tokens/${token.id}/revoke`));
          }}
        />
      ) : (
        <Badge>{token.status}</Badge>
      )}
      <ProblemNote problem={problem} />
    </li>
  );
}

function NewToken({ onMade }: { onMade: (secret?: NewSecret) => void }) {
  const { data: agents = [] } = useResource<AgentRow[]>("/agents");
  const make = async (field: Fields) => {
    onMade(undefined);
    const scope = { name: field("name"), agents: [field("agent")], autonomy: field("autonomy") };
    const made = await post<{ secret: string }>("/tokens", {
      ...scope,
      kind: field("kind"),
      expires: field("expires"),
      typed: field("typed") === "yes" || undefined,
    });
    const address = location.origin + (field("kind") === "connection" ? "/mcp" : "/api/v1");
    onMade({ name: `the ${field("kind")} ${scope.name}`, value: made.secret, address });
  };
  return (
    <ActionForm submit="Make" onSend={make}>
      <label>
        Name
        <input name="name" required autoCapitalize="none" autoComplete="off" />
      </label>
      <Choice label="Kind" name="kind" of={["token", "connection"]} />
      <Choice label="Agent" name="agent" of={agents.map(({ name }) => name)} />
      <Choice label="Autonomy" name="autonomy" of={AUTONOMIES} />
      <label>
        Expires in
        <input name="expires" defaultValue="30d" required />
      </label>
      <label className="option wide">
        <input type="checkbox" name="typed" value="yes" />
        At the model door, I write or type every user and system message
      </label>
    </ActionForm>
  );
}
