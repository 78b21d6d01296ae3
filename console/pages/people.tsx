import { useState } from "react";
import { ROLES } from "../../src/core/gate/state.js";
import type { PersonRow } from "../../src/doors/http/console/people.js";
import { useAction, useResource } from "../live.js";
import { ActionForm, Choice, Confirmed } from "../parts/form.js";
import { Badge, Heading, Loaded, ProblemNote } from "../parts/page.js";
import { Text } from "../parts/text.js";
import { post } from "../server.js";

/** Who may use the server, and in which role. */
export function People() {
  const listed = useResource<PersonRow[]>("/people");
  return (
    <>
      <Heading title="People">A run can do no more than the role of the person who started it.</Heading>
      <Loaded from={listed}>
        {(people) => (
          <>
            <ul className="rows">
              {people.map((person) => (
                <Row key={`${person.name} ${person.role}`} person={person} />
              ))}
            </ul>
            <h2>Add a person</h2>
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
                Email, for OpenID Connect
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

function Row({ person: { name, email, role, os_user, held } }: { person: PersonRow }) {
  const { act, problem } = useAction();
  const [chosen, setChosen] = useState<string>(role);
  return (
    <li>
      <div>
        <p className="title">
          <Text>{name}</Text> {held && <Badge tone="warn">held since a restore</Badge>}
        </p>
        <p className="aside">
          <Text>{email ?? (os_user ? "Runs Mastbound here" : "No email")}</Text>
        </p>
      </div>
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
      <ProblemNote problem={problem} />
    </li>
  );
}
