// The keys in docs/storage.md. Taken for documents, they would show secrets unmasked, and change a document without approval.

const OF_THE_ADMIN = /^(admin:(applied|webhook)|\{admin:requests\}):/;
const OF_A_DOCUMENT =
  /:(revision|history|values|changes|copy|scratch|turns|holders|kinds|writers|leases|secrets|rollout|aborted|outbox|proposal:\w+)$/;
const OF_MESSAGING =
  /:(log|head|sent|sizes|retention|trial|answered|taken|due|dead)$|:(fleet|answers|document-feed\}?:feed):/;

/** The name `shop:{shop:prices}` has the revision, the history and the holders of `shop:prices`. */
const IN_OWN_BRACES = /^([^{]*)\{\1[^}]+\}$/;

/**
 * Whether the module or the admin may keep something of its own under this key, or beside it. `name` is the key with its
 * namespace, and `named` are the keys that the options name.
 */
export function mayBeOwnKey(key: string, name: string, named: readonly string[]): boolean {
  if (OF_THE_ADMIN.test(key) || IN_OWN_BRACES.test(name) || named.includes(`{${name}}`)) return true;
  return name.includes('}') && (OF_A_DOCUMENT.test(key) || OF_MESSAGING.test(key));
}
