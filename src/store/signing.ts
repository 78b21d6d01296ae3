import {
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  randomUUID,
  sign,
  verify,
} from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { canonical } from "../core/base/digest.js";
import { codeOf, MastboundError, messageOf } from "../core/base/errors.js";
import { diskHint } from "../platform/hints.js";

/** Signs values with Ed25519, over their RFC 8785 JSON. Keys and signatures are base64url. */
export interface Signer {
  readonly publicKey: string;
  readonly sign: (value: unknown) => string;
}

/** Where a state folder keeps its private key. */
export function keyFile(home: string): string {
  return join(home, "signing-key.pem");
}

/** The signer of a state folder. Its key is made on first use. */
export function signerOf(home: string): Signer {
  const file = keyFile(home);
  try {
    if (!existsSync(file)) createKey(file);
    return signerWith(createPrivateKey(readFileSync(file)));
  } catch (cause) {
    const hint =
      diskHint(cause) ??
      "Restore it from a copy. Without it a new key is made, under which old receipts do not verify.";
    throw new MastboundError(
      "ledger_unavailable",
      `the signing key ${file} cannot be used: ${messageOf(cause)}`,
      hint,
      { cause },
    );
  }
}

/** A signer whose key is stored nowhere. */
export function passingSigner(): Signer {
  return signerWith(generateKeyPairSync("ed25519").privateKey);
}

function signerWith(key: KeyObject): Signer {
  return {
    publicKey: createPublicKey(key).export({ format: "jwk" }).x ?? "",
    sign: (value) => sign(null, Buffer.from(canonical(value)), key).toString("base64url"),
  };
}

/** Whether the holder of this public key signed this value. */
export function isSignedBy(publicKey: string, value: unknown, signature: string): boolean {
  try {
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: publicKey } });
    const bytes = Buffer.from(signature, "base64url");
    return (
      bytes.toString("base64url") === signature && verify(null, Buffer.from(canonical(value)), key, bytes)
    );
  } catch {
    return false;
  }
}

// Linked into place once it is whole, so that of several processes that start at once, one key wins.
function createKey(file: string): void {
  const draft = `${file}.${randomUUID()}`;
  const pem = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  writeFileSync(draft, pem, { mode: 0o600, flush: true });
  try {
    linkSync(draft, file);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft);
  }
}
