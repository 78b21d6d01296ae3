import { useState } from "react";
import type { Could } from "../../src/analysis/could.js";
import { MastboundError } from "../../src/core/base/errors.js";
import { parseJson } from "../../src/core/base/json-text.js";
import type { AgentRow, AgentView } from "../../src/doors/http/console/agents.js";
import { headed, type Section } from "../../src/platform/sections.js";
import { Link } from "../address.js";
import { useAction, useResource } from "../live.js";
import { Form } from "../parts/form.js";
import { Badge, Empty, Heading, Loaded, ProblemNote, Sections } from "../parts/page.js";
import { Text } from "../parts/text.js";
import { post } from "../server.js";

const ANSWERS = { allow: "Yes", ask: "Yes, if a person approves", refuse: "No" };

/** The project's agents. */
export function Agents() {
  const listed = useResource<AgentRow[]>("/agents");
  return (
    <>
      <Heading title="Agents">Each declaration says all that its agent may ever do.</Heading>
      <Loaded from={listed}>
        {(agents) =>
          agents.length === 0 ? (
            <Empty title="No agents yet">
              <code>mastbound init</code> writes the first declaration.
            </Empty>
          ) : (
            <ul className="rows">
              {agents.map(({ name, purpose, autonomy, error, watched }) => (
                <li key={name}>
                  <div>
                    <Link to={`/agents/${encodeURIComponent(name)}`} className="title">
                      <Text>{name}</Text>
                    </Link>
                    <p className="aside">
                      <Text>{error ?? purpose ?? ""}</Text>
                    </p>
                  </div>
                  {watched && <Badge tone="danger">not protected</Badge>}
                  {error ? <Badge tone="danger">does not load</Badge> : <Badge>{autonomy}</Badge>}
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </>
  );
}

/** One agent: its declaration, `could`, and its worst case. */
export function Agent({ id }: { id: string }) {
  const found = useResource<AgentView>(`/agents/${id}`);
  return (
    <Loaded from={found}>
      {({ purpose, sections, operations, undeclared }) => (
        <>
          <Heading title={<Text>{id}</Text>}>
            <Text>{purpose}</Text>
          </Heading>
          <h2>Declaration</h2>
          <Sections of={sections} />
          {undeclared.length > 0 && (
            <>
              <h2>Tools that the model door has met</h2>
              <Sections
                of={[
                  headed(
                    "Not declared",
                    undeclared.map(({ name, refused }) => `${name} (calls refused: ${refused})`),
                  ),
                  headed("To declare them", [`mastbound agent functions ${id}`]),
                ]}
              />
            </>
          )}
          <h2>Could it…</h2>
          <CouldForm
            agent={id}
            operations={operations.map(({ kind, name }) =>
              kind === "capability" ? name : `${kind}:${name}`,
            )}
          />
          <h2>The worst case</h2>
          <p className="aside">
            What it can do with nobody asked, before it has read anything untrusted and once it is hijacked.
          </p>
          <WorstCase agent={id} declared={JSON.stringify(sections)} />
        </>
      )}
    </Loaded>
  );
}

/** Shows an agent's worst case. The search is costly, so it is repeated only when the declaration changes. */
function WorstCase({ agent, declared }: { agent: string; declared: string }) {
  const worst = useResource<Section[]>(`/agents/${agent}/worst-case`, declared);
  return <Loaded from={worst}>{(sections) => <Sections of={sections} />}</Loaded>;
}

function CouldForm({ agent, operations }: { agent: string; operations: readonly string[] }) {
  const { act, problem } = useAction();
  const [answer, setAnswer] = useState<Could>();
  const ask = (field: (name: string) => string | undefined) =>
    act(async () => {
      setAnswer(undefined);
      const step = { op: field("op"), page: field("page"), args: argumentsIn(field("args")) };
      setAnswer(await post<Could>(`/api/v1/agents/${agent}/could`, step));
    });
  return (
    <>
      <Form onSend={ask}>
        <label>
          Operation
          <input name="op" list="operations" required placeholder={operations[0]} autoCapitalize="none" />
        </label>
        <datalist id="operations">
          {operations.map((operation) => (
            <option key={operation} value={operation} />
          ))}
        </datalist>
        <label>
          Page, if any
          <input name="page" autoCapitalize="none" />
        </label>
        <label className="wide">
          Arguments as JSON, if any
          <input name="args" autoCapitalize="none" spellCheck={false} />
        </label>
        <button type="submit" className="button">
          Ask the gate
        </button>
      </Form>
      <ProblemNote problem={problem} />
      <div role="status">
        {answer && (
          <Sections
            of={[
              headed("Answer", [ANSWERS[answer.verdict]]),
              headed("Why", [answer.why]),
              headed("Rules", answer.codes),
              headed("Then", answer.conditions),
            ]}
          />
        )}
      </div>
    </>
  );
}

function argumentsIn(text: string | undefined): unknown {
  try {
    return text && parseJson(text);
  } catch {
    throw new MastboundError(
      "bad_input",
      "the arguments are not JSON",
      'Give one object, such as {"to": "ann@acme.example"}.',
    );
  }
}
