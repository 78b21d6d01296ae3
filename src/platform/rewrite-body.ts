import { notUtf8 } from "../core/base/limits.js";

/** A response whose text is rewritten as it arrives, in whole lines. Its body fails at bytes that are not UTF-8. */
export function withLinesRewritten(
  response: Response,
  rewrite: (lines: string) => string,
  onNotUtf8?: (error: ReturnType<typeof notUtf8>) => void,
): Response {
  if (response.body === null) return response;
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const decoded = (chunk?: Uint8Array) => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      const error = notUtf8("the message");
      onNotUtf8?.(error);
      throw error;
    }
  };
  let unfinished = "";
  const lines = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      const text = decoded(chunk);
      const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
      if (end > 0) controller.enqueue(Buffer.from(rewrite(unfinished + text.slice(0, end))));
      unfinished = end > 0 ? text.slice(end) : unfinished + text;
    },
    flush: (controller) => controller.enqueue(Buffer.from(rewrite(unfinished + decoded()))),
  });
  const headers = new Headers(response.headers);
  headers.delete("content-length");
  const { status, statusText } = response;
  return new Response(response.body.pipeThrough(lines), { status, statusText, headers });
}
