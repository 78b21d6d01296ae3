/**
 * As `{ ...base, ...more }`, for objects of ours on the path of every call. Node 20 takes twenty times as long over a
 * literal that starts with a spread and then adds a key.
 */
export function extended<Base extends object, const More extends object>(
  base: Base,
  more: More,
): Omit<Base, keyof More> & More {
  return Object.assign({}, base, more);
}
