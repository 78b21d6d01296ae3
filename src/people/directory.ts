import { z } from "zod";
import { MastboundError } from "../base/errors.js";
import { inlineSource, parseWith } from "../config/source.js";
import { personName, word } from "../config/values.js";
import { ROLES } from "../gate/narrow.js";
import type { Starter } from "../gate/state.js";
import type { People, Person } from "../ledger/people.js";

/** A person as someone adds or changes them. Without `email`, the address stays as it is. */
export const personSchema = z.strictObject({
  name: personName,
  role: word(ROLES),
  email: z.email().toLowerCase().nullish(),
});

/** Who there is. The OS user who runs Mastbound is always there, and always an admin. */
export class Directory {
  readonly #people: People;
  readonly #osUser: string;

  constructor(people: People, osUser: string) {
    this.#people = people;
    this.#osUser = osUser;
  }

  async all(): Promise<Person[]> {
    const stored = await this.#people.all();
    return [await this.named(this.#osUser), ...stored.filter(({ name }) => name !== this.#osUser)];
  }

  async find(name: string): Promise<Person | undefined> {
    const stored = personName.safeParse(name).success ? await this.#people.find("name", name) : undefined;
    return name === this.#osUser ? { name, email: null, created_at: 0, ...stored, role: "admin" } : stored;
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

  /** The person to whom an admin gave this address. */
  async withEmail(address: unknown): Promise<Person | undefined> {
    // Checked before it is lowered, since some letters outside ASCII lower into it.
    const email = personSchema.shape.email.safeParse(address).data;
    return email ? this.#people.find("email", email) : undefined;
  }

  /** A person, acting themselves. */
  async starter(name: string): Promise<Starter> {
    return { name, role: (await this.named(name)).role, via: "person" };
  }

  /** Adds a person, or changes one. A lower role narrows their runs from the next call. */
  async save(given: z.input<typeof personSchema>, now: number): Promise<Person> {
    const { name, role, email } = parseWith(personSchema, inlineSource(given, "the person"));
    if (role !== "admin") this.#refuseOsUser(name);
    const holder = email ? await this.#people.find("email", email) : undefined;
    if (holder && holder.name !== name) {
      throw new MastboundError(
        "bad_input",
        `${email} is already ${holder.name}'s address`,
        "Give each person their own.",
      );
    }
    const known = await this.find(name);
    const person = {
      name,
      role,
      email: email === undefined ? (known?.email ?? null) : email,
      created_at: known?.created_at || now,
    };
    await this.#people.save(person);
    return person;
  }

  async remove(name: string, now: number): Promise<void> {
    this.#refuseOsUser(name);
    await this.#people.remove((await this.named(name)).name, now);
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
