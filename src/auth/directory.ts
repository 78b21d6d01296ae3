import { z } from "zod";
import { inlineSource, parseWith } from "../config/source.js";
import { personName, word } from "../config/values.js";
import { MastboundError } from "../core/base/errors.js";
import { namedLike } from "../core/gate/names.js";
import type { Principal } from "../core/gate/state.js";
import { ROLES } from "../core/gate/state.js";
import type { People, Person } from "../store/people.js";

/** A person as someone adds or changes them. Without `email`, the address stays as it is. */
export const personSchema = z.strictObject({
  name: personName,
  role: word(ROLES),
  email: z.email().toLowerCase().nullish(),
});

/** The directory of people. The OS user who runs Mastbound is always in it, and always an admin. */
export class Directory {
  readonly #people: People;
  readonly #osUser: string;

  constructor(people: People, osUser: string) {
    this.#people = people;
    this.#osUser = osUser;
  }

  async all(): Promise<Person[]> {
    const stored = await this.#people.all();
    const own = stored.find(({ name }) => name === this.#osUser);
    return [this.#osPerson(own), ...stored.filter((person) => person !== own)];
  }

  /** The person with this name, in any letter case. */
  async find(name: string): Promise<Person | undefined> {
    const [person, twin] = namedLike(await this.all(), name.trim());
    if (person === undefined || twin === undefined) return person;
    const message = `${name} could be ${person.name} or ${twin.name}`;
    throw new MastboundError("bad_input", message, "Spell it exactly, or remove one of them.");
  }

  async named(name: string): Promise<Person> {
    const person = await this.find(name);
    if (person) return person;
    throw new MastboundError(
      "not_found",
      `there is no person ${name}`,
      "`mastbound people list` shows who there is.",
    );
  }

  /** Returns the principal for a person acting directly, with their current role. Undefined if removed or on hold. */
  async present(id: string): Promise<Principal | undefined> {
    const person = id === this.#osUser ? this.#osPerson() : await this.#people.find("id", id);
    return person && !person.held ? inPerson(person) : undefined;
  }

  /** The person to whom an admin gave this address. */
  async withEmail(address: unknown): Promise<Person | undefined> {
    // Checked before it is lowered, since some letters outside ASCII lower into it.
    const email = personSchema.shape.email.safeParse(address).data;
    return email ? this.#people.find("email", email) : undefined;
  }

  /** Returns the principal for the named person acting directly. */
  async starter(name: string): Promise<Principal> {
    return inPerson(await this.named(name));
  }

  /** Adds a person, or changes one. A lower role narrows their runs from the next call. */
  async save(given: z.input<typeof personSchema>, now: number): Promise<Person> {
    const { role, email, ...typed } = parseWith(personSchema, inlineSource(given, "the person"));
    const known = await this.find(typed.name);
    const { name } = known ?? typed;
    if (role !== "admin") this.#refuseOsUser(name);
    const holder = email ? await this.#people.find("email", email) : undefined;
    if (holder && holder.name !== name) {
      throw new MastboundError(
        "bad_input",
        `${email} is already ${holder.name}'s address`,
        "Give each person their own.",
      );
    }
    return this.#people.save({
      id: known?.id,
      name,
      role,
      email: email === undefined ? (known?.email ?? null) : email,
      created_at: known?.created_at || now,
    });
  }

  /** Removes a person, with their credentials and waiting calls, and says who it was. */
  async remove(name: string, now: number): Promise<Person> {
    const person = await this.named(name);
    this.#refuseOsUser(person.name);
    await this.#people.remove(person, now);
    return person;
  }

  #osPerson(stored?: Person): Person {
    const { email = null, created_at = 0 } = stored ?? {};
    return { id: this.#osUser, name: this.#osUser, role: "admin", email, created_at };
  }

  #refuseOsUser(name: string): void {
    if (name !== this.#osUser) return;
    throw new MastboundError(
      "bad_input",
      `${name} runs Mastbound here, and so stays an admin`,
      "Add another person.",
    );
  }
}

function inPerson({ id, name, role }: Person): Principal {
  return { ...(id !== name && { id }), name, role, via: "person" };
}
