import { Logger } from '@nestjs/common';
import { warnOf } from '../../common/contain.js';
import { BroadcastError } from '../../common/errors.js';
import { currentTrace } from '../../common/tracing.js';
import { unavailable } from '../../stores/failures.js';
import { includes, isBeyondAncestors, nextRevision, type Revision } from '../../stores/revision.js';
import type { DocumentAccess } from '../peers/access.js';
import type { Step } from '../record/commit.js';
import type { Reading } from '../record/reconciler.js';
import { overtakenBy } from '../rollout/endings.js';
import { RolloutRecords } from '../rollout/records.js';

export interface Stored {
  /** The revision that holds the value: the present one, if the value is unchanged. */
  revision: Revision;
  /** Set if this write has committed it. Empty if the commit's reply was lost. */
  holderIds?: string[];
  /** The step that made the revision, if it is new. */
  step?: Step;
  abortedRollout?: string;
}

/** A failure after which the write may be in Redis all the same. After any other it is not, and never will be. */
export class InDoubt extends BroadcastError {
  constructor({ code, message }: BroadcastError) {
    super(code, message, { inDoubt: true });
  }
}

export const ifInDoubt = (error: BroadcastError): Promise<never> =>
  Promise.reject(error.inDoubt ? new InDoubt(error) : error);

export const isUnchanged = ({ version }: Step, { newest }: Reading): boolean => version.revision === newest;

/**
 * Compare-and-set, of a step that was made on `reading`. Gives nothing if another write has come first. `onDoubt` hears of a lost
 * reply: Redis may then have had the revision and lost it, and a holder may yet write it back.
 */
export async function store(
  access: DocumentAccess,
  step: Step,
  reading: Reading,
  { by, onDoubt }: { by: string; onDoubt: () => void },
): Promise<Stored | undefined> {
  const { revision } = step.version;
  const isThere = isUnchanged(step, reading) && reading.key.is === 'current' && reading.seen.stored?.id === revision.id;
  const committed = isThere ? { revision } : await commit(access, step, reading, onDoubt);
  const stored = committed && !isUnchanged(step, reading) ? { ...committed, step } : committed;
  const { rolloutId } = reading.seen;
  if (!stored || !rolloutId) return stored;

  const aborting = new RolloutRecords(access.key, access.services).abort(rolloutId, overtakenBy({ ...revision, by }), {
    endedBy: by,
  });
  // A new revision ends the rollout in any case. A write that changes nothing has to come before its promotion.
  if (!isUnchanged(step, reading)) await aborting.catch(warnOf(`Aborting the rollout of "${access.key}"`));
  else if (!(await aborting)) return undefined;
  return { ...stored, abortedRollout: rolloutId };
}

async function commit(
  access: DocumentAccess,
  step: Step,
  reading: Reading,
  onDoubt: () => void,
): Promise<Stored | undefined> {
  const { reconciler, gate, services } = access;
  const { revision } = step.version;
  await keepUnrecorded(access, reading);
  const traced = { ...step, trace: currentTrace() };
  let tries = 0;
  const attempt = (): Promise<string[] | undefined> => {
    tries++;
    return reconciler.commit(traced).catch((error: BroadcastError) => {
      if (error.inDoubt) onDoubt();
      throw error;
    });
  };
  const holderIds = await services.connection.retry(attempt).catch(ifInDoubt);
  if (holderIds) return { revision, holderIds };
  // An unchanged value keeps its id, so finding that would not show that the write landed; and it can be made twice.
  if (tries === 1 || isUnchanged(step, reading)) return gate.read().then(() => undefined);

  // A reply was lost, and the repeat did not find the revision. To make the edit again could be to make it twice.
  const { seen } = await gate.readForWrite().catch((error: BroadcastError) => Promise.reject(new InDoubt(error)));
  if (seen.stored && isBeyondAncestors(seen.stored, revision)) {
    throw new InDoubt(unavailable('the reply was lost, and too many writes have followed to tell'));
  }
  return seen.stored && includes(seen.stored, revision.id) ? { revision, holderIds: [] } : undefined;
}

/** What another program wrote may be meant for another release. It goes into the history before it is written over. */
async function keepUnrecorded({ key, format, services }: DocumentAccess, reading: Reading): Promise<void> {
  const { seen, newest } = reading;
  const content = reading.key.is === 'unusable' && seen.bytes && format.contentOf(seen.bytes, seen.fingerprint);
  if (!content || !format.decodes(content)) return;
  // The id follows from the content, so that a repeat adds nothing.
  const revision = { ...nextRevision(newest, content.hash, { by: 'external' }), id: content.hash.slice(0, 16) };
  const note = `What another program wrote to "${key}" is invalid here, and is being written over.`;
  new Logger('RedisBroadcast').warn(`${note} It is in the history as ${revision.id}.`);
  await services.connection.retry(() => services.documents.archive(key, { revision, bytes: content.bytes }));
}
