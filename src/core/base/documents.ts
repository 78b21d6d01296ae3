/** A file or page as it was when a person was asked. */
export interface SealedDocument {
  readonly identity: string;
  readonly version: string;
  readonly digest: string;
}

/** Where to find a text. A file is read only when a card is shown, so the ledger holds no copy of it. */
export type TextSource =
  { readonly text: string } | { readonly file: string; readonly digest: string } | { readonly arg: string };

/** What a call would do to a page or a file. */
export interface Change {
  readonly title: string;
  readonly before: TextSource;
  readonly after: TextSource;
  /** The other files that the same call would change. */
  readonly more?: readonly Change[];
}
