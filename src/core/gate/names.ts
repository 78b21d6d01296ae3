/** The form in which names that differ only in case are equal. */
export function foldedName(name: string): string {
  return name.normalize("NFC").toLowerCase();
}

/** Those who have this name. Only a ledger from 0.1.0 can hold two, and then the exact spelling tells them apart. */
export function namedLike<T extends { readonly name: string }>(people: readonly T[], name: string): T[] {
  const alike = people.filter((person) => foldedName(person.name) === foldedName(name));
  const exact = alike.filter((person) => person.name === name);
  return exact.length > 0 ? exact : alike;
}

/** The id of a later holder of a name. No name has a `*`, so none can pass for it. */
export function suffixed(name: string, suffix: string): string {
  return `${name}*${suffix}`;
}
