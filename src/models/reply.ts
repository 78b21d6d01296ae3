// Passes a provider's reply on, while reading what it cost.
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { MESSAGE_BYTES, tooLarge } from "../base/limits.js";
import { redactText } from "../config/redaction.js";
import type { Usage } from "./cost.js";
import type { Route } from "./route.js";
import { errorIn, type ReplyReader } from "./wire.js";

/** A reply's bytes as they arrive. */
export type Chunks = AsyncIterable<Uint8Array>;

/** A reply on its way, and its usage once that is certain. */
export interface Relay {
  readonly texts: AsyncGenerator<string>;
  usage(): Usage | undefined;
}

/** Relays server-sent events as each becomes whole. It throws if the stream stops short, with no error to say why. */
export function relayEvents(chunks: Chunks, reader: ReplyReader, route: Route): Relay {
  let failed = false;
  async function* texts() {
    const decoder = new TextDecoder();
    let ready = "";
    let unfinished = 0;
    const parser = createParser({
      onEvent: (event) => {
        const isError = event.data.includes('"error"') && errorIn(event.data) !== undefined;
        failed ||= isError;
        if (isError) ready += redactText(eventText(event), route.secrets);
        else if (reader.event(event.data)) ready += eventText(event);
      },
      onComment: (comment) => {
        ready += `: ${comment}\n\n`;
      },
    });
    for await (const chunk of chunks) {
      parser.feed(decoder.decode(chunk, { stream: true }));
      unfinished = ready === "" ? unfinished + chunk.length : 0;
      if (unfinished > MESSAGE_BYTES) throw tooLarge("an event", MESSAGE_BYTES);
      if (ready !== "") yield withoutKey(ready, route);
      ready = "";
    }
    if (!reader.ended() && !failed) throw new Error("the stream stopped short");
  }
  return { texts: texts(), usage: () => (reader.ended() && !failed ? reader.usage() : undefined) };
}

/** Relays a reply that comes in one piece. It throws if that piece is not whole. */
export async function relayWhole(chunks: Chunks, reader: ReplyReader, route: Route): Promise<Relay> {
  const text = await textOf(chunks);
  const usage = reader.whole(JSON.parse(text));
  async function* texts() {
    yield withoutKey(text, route);
  }
  return { texts: texts(), usage: () => usage };
}

/** A whole body, unless it is past the limit. */
export async function textOf(chunks: Chunks): Promise<string> {
  const read: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MESSAGE_BYTES) throw tooLarge("the reply", MESSAGE_BYTES);
    read.push(chunk);
  }
  return Buffer.concat(read).toString();
}

/** For a provider that echoes its key. One such as `ollama` is a placeholder, and a word that a model may use. */
function withoutKey(text: string, { key, name }: Route): string {
  if (key === undefined || /^[A-Za-z-]{1,15}$/.test(key) || key.length < 8) return text;
  return redactText(text, new Map([[`${name}.key`, key]]));
}

function eventText({ id, event, data }: EventSourceMessage): string {
  const head = (id === undefined ? "" : `id: ${id}\n`) + (event === undefined ? "" : `event: ${event}\n`);
  return `${head}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`;
}
