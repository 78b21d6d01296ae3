const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, OPEN_OBJECT, CLOSE_LIST, CLOSE_OBJECT, NEWLINE, RETURN] =
  Buffer.from('"\\,:[{]}\n\r');

/** Measures JSON from its bytes. Parsed, a list or an object takes some twenty times the memory of its text. */
export class JsonGauge {
  /** About how many keys and values it has held so far. */
  values = 0;
  /** How many levels it has nested at most. */
  levels = 0;
  #depth = 0;
  #inString = false;
  #escaped = false;

  /** The measure of a whole text. */
  static of(bytes: Uint8Array): JsonGauge {
    const gauge = new JsonGauge();
    for (let at = 0; at < bytes.length; at += 1) gauge.add(bytes[at] ?? 0);
    return gauge;
  }

  add(byte: number): void {
    // A line break always ends a string, so a stray quote in an event stream's comment hides nothing after it.
    if (byte === NEWLINE || byte === RETURN) this.#inString = this.#escaped = false;
    else if (this.#escaped) this.#escaped = false;
    else if (byte === QUOTE) this.#inString = !this.#inString;
    else if (this.#inString) this.#escaped = byte === BACKSLASH;
    else if (byte === COMMA || byte === COLON) this.values += 1;
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) this.#depth -= 1;
    else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      this.values += 1;
      this.#depth += 1;
      this.levels = Math.max(this.levels, this.#depth);
    }
  }
}
