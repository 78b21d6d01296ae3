/** The form in which names that differ only in case are equal. */
export function foldedName(name: string): string {
  return name.normalize("NFC").toLowerCase();
}

/** Finds people by name, ignoring case. Only a ledger from 0.1.0 can have two matches; then the exact spelling wins. */
export function namedLike<T extends { readonly name: string }>(people: readonly T[], name: string): T[] {
  const alike = people.filter((person) => foldedName(person.name) === foldedName(name));
  const exact = alike.filter((person) => person.name === name);
  return exact.length > 0 ? exact : alike;
}

/** The id for a person who reuses an earlier person's name. Names cannot contain `*`, so no name collides with it. */
export function suffixed(name: string, suffix: string): string {
  return `${name}*${suffix}`;
}
