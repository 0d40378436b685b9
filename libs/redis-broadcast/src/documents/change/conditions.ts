// What forbids a write, besides a holder's verdict on its value. No I/O here.
import { BroadcastError } from '../../common/errors.js';
import type { HolderRecord } from '../../stores/document-store.js';
import { type Authorship, INITIAL_ID, type Override, type Revision } from '../../stores/revision.js';
import type { Content } from '../content/content.js';
import type { DocumentFormat } from '../content/format.js';
import { listPaths } from '../content/secrets/paths.js';
import { headerOf, isSealed } from '../content/secrets/sealed-text.js';
import { isOlder, namesOf } from '../peers/directory.js';

const MOST_OVERRIDES = 100;
const MOST_OVERRIDE_BYTES = 64 * 1024;

export function requireRoomFor(key: string, overrides?: readonly Override[]): void {
  if (!overrides) return;
  const bytes = Buffer.byteLength(JSON.stringify(overrides));
  if (overrides.length <= MOST_OVERRIDES && bytes <= MOST_OVERRIDE_BYTES) return;
  const limit = `at most ${MOST_OVERRIDES} overrides, of ${MOST_OVERRIDE_BYTES} bytes together`;
  throw new BroadcastError(
    'TOO_LARGE',
    `"${key}" can have ${limit}. This would make ${overrides.length}, of ${bytes}.`,
  );
}

export function requireRevision(key: string, newest: Revision | undefined, ifRevisionId?: string): void {
  const isAbsent = !newest || newest.deleted;
  if (ifRevisionId === undefined || ifRevisionId === newest?.id || (isAbsent && ifRevisionId === INITIAL_ID)) return;
  throw new BroadcastError(
    'CONFLICT',
    `"${key}" has changed, and is at revision ${newest?.number ?? 0}. Read it again.`,
  );
}

/** A forced write passes the queue. A whole value that it has passed would undo it. */
export function refuseToUndo(key: string, newest: Revision | undefined, idAtCall?: string): void {
  if (!newest?.forced || newest.id === idAtCall) return;
  const message = `${newest.by} has forced revision ${newest.number} of "${key}" meanwhile. Read it again.`;
  throw new BroadcastError('CONFLICT', message);
}

export const isReadOnly = (holders: readonly HolderRecord[]): boolean =>
  holders.length > 0 && holders.every(({ readOnly }) => readOnly);

export function requireWritable(key: string, holders: readonly HolderRecord[]): void {
  if (!isReadOnly(holders)) return;
  const message = `"${key}" belongs to another program: every holder has readOnly (${namesOf(holders)}). Change it there.`;
  throw new BroadcastError('READ_ONLY', message);
}

/** The one guard for a fleet that is being upgraded. `feature` is what only this format has. */
export function requireFormat(key: string, holders: readonly HolderRecord[], feature: string): void {
  const older = holders.filter(isOlder);
  if (older.length === 0) return;
  const message = `"${key}" cannot have ${feature} while an older release holds it: ${namesOf(older)}. Finish the upgrade first.`;
  throw new BroadcastError('CONFLICT', message);
}

export const sealsSecrets = (holders: readonly HolderRecord[]): boolean =>
  holders.some(({ secretKeys, readOnly }) => secretKeys !== undefined && !readOnly);

export const GIVE_KEYS = 'Give this process secretKeys, or the command line SECRET_KEYS.';

/** Refuses, even to a forced write, what would lose a secret, put one in Redis in clear, or keep one from a holder. */
export function requireSafeSecrets(
  { key, format }: { key: string; format: DocumentFormat },
  holders: readonly HolderRecord[],
  stored: Content | undefined,
  content: Content,
): void {
  const { secrets } = format;
  const [before, after] = [format.dataIfAny(stored), format.dataOf(content)];
  if (!format.mayHaveSecrets(stored) && !format.mayHaveSecrets(content)) return;
  const changes = secrets.places.changes(before, after);
  const masks = secrets.masksIn(after, before, changes);
  if (masks.length > 0) {
    throw format.invalid(`it has asterisks in place of the secret at ${listPaths(masks)}. Write the secret itself.`);
  }
  if (!format.isJson) return;

  const added = secrets.newIn(after, before, changes);
  const [sealed, clear] = [added.filter(({ value }) => isSealed(value)), added.filter(({ value }) => !isSealed(value))];
  // With no holder to ask, the stored value shows whether the document is sealed.
  const isSealing = (): boolean => (holders.length > 0 ? sealsSecrets(holders) : !!stored && format.hasSealed(stored));
  if (clear.length > 0 && isSealing()) {
    const message = `The secrets of "${key}" are sealed, and this writer has no key for the new one at ${listPaths(clear)}.`;
    throw new BroadcastError('INVALID_VALUE', `${message} ${GIVE_KEYS}`);
  }
  if (sealed.length === 0) return;

  const objection = sealed.map((secret) => secrets.sealer.objectionTo(secret)).find(Boolean);
  if (objection) throw format.invalid(objection);
  requireFormat(key, holders, 'a sealed secret');
  for (const id of new Set(sealed.map(({ value }) => headerOf(value)?.kid))) {
    const lacking = holders.filter((holder) => !secrets.hasKey(holder, id));
    if (lacking.length === 0) continue;
    const cause = `The key ${JSON.stringify(id)} is missing, or is another key, on ${namesOf(lacking)}`;
    const remedy = 'Give every holder the same key in secretKeys first.';
    throw new BroadcastError('CONFLICT', `${cause}, which could not open the secrets of "${key}". ${remedy}`);
  }
}

const LONGEST_NOTE = 1000;

/** They travel with every notice, and stay in the history. */
export function checkAuthorship({ reason, approvedBy }: Partial<Authorship>): void {
  for (const [name, text = ''] of Object.entries({ reason, approvedBy })) {
    if (typeof text === 'string' && text.length <= LONGEST_NOTE) continue;
    throw new BroadcastError('INVALID_OPTIONS', `"${name}" must be a text of at most ${LONGEST_NOTE} characters.`);
  }
}
