import { useState } from "react";
import { ROLES } from "../../src/core/gate/state.js";
import type { PersonRow } from "../../src/doors/http/console/people.js";
import { useAction, useResource } from "../live.js";
import { ActionForm, Choice, Confirmed, type Fields } from "../parts/form.js";
import { Badge, Heading, Loaded, ProblemNote } from "../parts/page.js";
import { Name, Text } from "../parts/text.js";
import { post } from "../server.js";

/** Who may use the server, and in which role. */
export function People() {
  const listed = useResource<PersonRow[]>("/people");
  const { oidc } = useResource<{ oidc: boolean }>("/sign-in/methods", 0).data ?? {};
  return (
    <>
      <Heading title="People">A run can do no more than the role of the person who started it.</Heading>
      <Loaded from={listed}>
        {(people) => (
          <>
            <ul className="rows">
              {people.map((person) => (
                <Row key={`${person.name} ${person.role}`} person={person} oidc={oidc} />
              ))}
            </ul>
            <h2>Add a person</h2>
            <p className="quiet">
              Nobody is sent an invitation.{" "}
              {oidc ? (
                "Give the address that your organisation's provider has for them, and tell them where this console is."
              ) : (
                <>
                  Send them a sign-in link yourself, or set up a provider with <code>server.oidc</code>.
                </>
              )}
            </p>
            <ActionForm
              submit="Add"
              onSend={(field) =>
                post("/people", { name: field("name"), role: field("role"), email: field("email") })
              }
            >
              <label>
                Name
                <input name="name" required autoCapitalize="none" autoComplete="off" />
              </label>
              <label>
                Email
                <input name="email" type="email" autoComplete="off" />
              </label>
              <Choice label="Role" name="role" of={ROLES} />
            </ActionForm>
          </>
        )}
      </Loaded>
    </>
  );
}

function Row({ person, oidc }: { person: PersonRow; oidc?: boolean }) {
  const { name, email, role, os_user, held } = person;
  const [editing, setEditing] = useState(false);
  const saveAddress = async (field: Fields) => {
    await post("/people/change", { name, email: field("email") ?? null });
    setEditing(false);
  };
  const { act, problem } = useAction();
  const [chosen, setChosen] = useState<string>(role);
  return (
    <li className="standing">
      <div>
        <p className="title">
          <Text>{name}</Text> {held && <Badge tone="warn">held since a restore</Badge>}
        </p>
        <p className="aside">
          <Text>{email ?? "No email"}</Text>
          {os_user && " · runs Mastbound here"}
        </p>
        {oidc !== undefined && <SignsIn person={person} oidc={oidc} />}
      </div>
      <button
        type="button"
        className="plain"
        aria-expanded={editing}
        aria-label={`Edit address of ${name}`}
        onClick={() => setEditing(!editing)}
      >
        Edit address
      </button>
      {os_user ? (
        <Badge>{role}</Badge>
      ) : (
        <>
          <select
            aria-label={`Role of ${name}`}
            value={chosen}
            onChange={(event) => setChosen(event.target.value)}
          >
            {ROLES.map((one) => (
              <option key={one}>{one}</option>
            ))}
          </select>
          {chosen !== role && (
            <button
              type="button"
              className="button primary"
              onClick={() => act(() => post("/people/change", { name, role: chosen }))}
            >
              Save
            </button>
          )}
          <Confirmed
            label="Remove"
            question="This also revokes all their tokens and sign-ins, and ends their runs."
            yes="Yes, remove them"
            onYes={() => act(() => post("/people/remove", { name }))}
          />
        </>
      )}
      {editing && (
        <div className="question">
          <ActionForm submit="Save the address" onSend={saveAddress}>
            <label className="wide">
              Address
              <input
                name="email"
                type="email"
                defaultValue={email ?? ""}
                placeholder="None"
                autoComplete="off"
              />
            </label>
          </ActionForm>
        </div>
      )}
      <ProblemNote problem={problem} />
    </li>
  );
}

function SignsIn({ person: { email, held, link_command }, oidc }: { person: PersonRow; oidc: boolean }) {
  if (held)
    return (
      <p className="aside">
        Cannot sign in until an admin runs <code>mastbound db confirm</code>
      </p>
    );
  if (oidc && email) return <p className="aside">Signs in with your organisation, at that address</p>;
  return (
    <p className="aside">
      Signs in with a one-time link from <Name>{link_command}</Name>
      {oidc && ", or with your organisation once they have an address"}
    </p>
  );
}
