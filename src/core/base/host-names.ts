import { domainToASCII } from "node:url";

/** One exact host name or address in lower-case ASCII, or undefined if the text is not one. */
export function normalHost(text: string): string | undefined {
  if (/[\s/\\?#@%]/.test(text)) return undefined;
  const ascii = domainToASCII(text).replace(/\.$/, "");
  return /^(?:[\w-]+(?:\.[\w-]+)*|\[[\da-f:]+\])$/.test(ascii) ? ascii : undefined;
}

/** Whether a URL's host is this machine. */
export function isLoopback(host: string): boolean {
  return /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(host);
}
