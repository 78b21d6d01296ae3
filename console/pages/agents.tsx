import { useContext } from "react";
import type { AgentRow, AgentView } from "../../src/doors/http/console/agents.js";
import { headed, type Section } from "../../src/platform/sections.js";
import { Link } from "../address.js";
import { LiveContext, useResource } from "../live.js";
import { CouldForm } from "../parts/could.js";
import { Badge, Empty, Heading, Loaded, Sections } from "../parts/page.js";
import { RestraintNotes, Restraints } from "../parts/restraints.js";
import { Text } from "../parts/text.js";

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
                  <Restraints agent={name} />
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
  const { restraints } = useContext(LiveContext);
  return (
    <Loaded from={found}>
      {({ purpose, sections, operations, undeclared, version }) => (
        <>
          <Heading title={<Text>{id}</Text>}>
            <Text>{purpose}</Text> · <Link to={`/runs?agent=${id}`}>Its runs</Link>
          </Heading>
          <RestraintNotes agent={id} />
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
          <CouldForm agent={id} operations={operations} version={JSON.stringify([version, restraints])} />
          <h2>The worst case</h2>
          <p className="aside">
            What it can do with nobody asked, before it has read anything untrusted and once it is hijacked.
          </p>
          <WorstCase agent={id} declared={version} />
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
