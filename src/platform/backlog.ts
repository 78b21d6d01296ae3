// What is done about a reader that falls behind, where the writer cannot be made to wait for it.
import type { Writable } from "node:stream";

/** How many bytes may wait for a reader before it counts as behind. */
export const BACKLOG_BYTES = 1024 * 1024;

/** Whether a JSON-RPC message is a progress notification, which the next one or the result makes obsolete. */
export function isProgress(message: object): boolean {
  return "method" in message && message.method === "notifications/progress" && !("id" in message);
}

/** A log's destination that leaves out lines while its reader is behind. Once that has caught up, `onLost` is told how many. */
export function lossy(stream: Writable, onLost: (lines: number) => void): { write(line: string): void } {
  let lost = 0;
  stream.on("drain", () => {
    const lines = lost;
    lost = 0;
    if (lines > 0) onLost(lines);
  });
  return {
    write(line) {
      if (stream.writableLength > BACKLOG_BYTES) lost += 1;
      else stream.write(line);
    },
  };
}
