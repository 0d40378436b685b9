// The keys in docs/storage.md. Taken for documents, they would show secrets unmasked, and change a document without approval.

const OF_THE_ADMIN = /^(admin:(applied|webhook)|\{admin:requests\}):/;
const OF_A_DOCUMENT =
  /:(revision|history|values|changes|copy|scratch|turns|holders|kinds|writers|leases|secrets|rollout|aborted|outbox|proposal:\w+)$/;
const OF_MESSAGING = /:(log|head|sent|sizes|retention|trial|answered|taken|due|dead)$|\}:(fleet|answers|feed):/;

/** Whether the module or the admin may keep something of its own under this name. */
export const mayBeOwnKey = (key: string): boolean =>
  OF_THE_ADMIN.test(key) || (key.includes('}') && (OF_A_DOCUMENT.test(key) || OF_MESSAGING.test(key)));
