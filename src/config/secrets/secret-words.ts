// Heuristics for whether a name or a value is a secret. `init` and redaction share them.

const SECRET_WORD = /key|token|secret|pass|pwd|auth|credential|cookie|session|signature|bearer|private/i;
const SECRET_SHORT_WORD = /(?:^|[^a-z])(?:p|k|t|pw|pat|pin|sig|otp|dsn|code|salt|seed)(?:$|[^a-z])/i;
const WORD = String.raw`(?:\p{Lu}?\p{Ll}{1,14}|\p{Lu}{1,14})`;
const PLAIN_WORDS = new RegExp(String.raw`^${WORD}(?:[-_./](?:${WORD}|\d{1,4})){0,2}$`, "u");

/** Whether the name of a variable, flag or header suggests that its value is a secret. */
export function namesSecret(name: string): boolean {
  return SECRET_WORD.test(name) || SECRET_SHORT_WORD.test(name);
}

/** Whether a value is up to three short words, such as `postgres` or `us-east-1`, which turn up in ordinary text. */
export function isPlainWord(value: string): boolean {
  return PLAIN_WORDS.test(value);
}
