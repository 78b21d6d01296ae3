export {
  isMarkedUntrusted,
  markUntrusted,
  UNTRUSTED_POLICY,
  type UntrustedMessage,
  untrustedMessage,
  withoutUntrustedEnvelope,
} from "./envelope.js";
