import { warnOf } from '../../common/contain.js';
import { BroadcastError } from '../../common/errors.js';
import { randomId } from '../../common/random-id.js';
import { currentTrace } from '../../common/tracing.js';
import { type Authorship, layeringOf } from '../../stores/revision.js';
import type { DocumentAccess } from '../peers/access.js';
import type { Step } from '../record/commit.js';
import type { Reading } from '../record/reconciler.js';
import { saveCandidate } from './candidates.js';
import { hasEnded, type RolloutRecord } from './record.js';
import { RolloutRecords } from './records.js';
import type { Rollout } from './types.js';

interface Start extends Pick<RolloutRecord, 'policy' | 'timeoutMs'>, Authorship {
  /** The candidate, which was made on `reading`. If it is that reading's own revision, the rollout is over at once. */
  step: Step;
  reading: Reading;
}

/** Stores a rollout's record. The holders carry it out. */
export async function startRollout(
  access: DocumentAccess,
  { step, reading, reason, ...settings }: Start,
): Promise<Rollout> {
  const { key, services } = access;
  const { documents, handles, continuity } = services;
  const { revision } = step.version;
  const records = new RolloutRecords(key, services);
  const { now, stamp, record: last } = await records.read();
  if (last && !hasEnded(last)) throw conflict(key, last);

  const isUnchanged = revision === reading.newest;
  const record: RolloutRecord = {
    ...settings,
    id: isUnchanged ? randomId() : revision.id,
    changeReason: reason,
    differences: access.outbox.diffOf(step.base, step.version.content),
    skipsSearch: !access.format.secrets.places.rule.search || undefined,
    version: 1,
    state: isUnchanged ? 'promoted' : 'checking',
    at: new Date().toISOString(),
    summary: isUnchanged ? 'No change.' : revision.summary,
    ownerId: services.settings.processId,
    number: revision.number,
    hash: revision.hash,
    ...layeringOf(revision),
    parentId: reading.newest?.id,
    fingerprint: reading.seen.fingerprint,
    stage: 0,
    ...{ beganAt: now, stageAt: now, changedAt: now },
    ...{ atStage: [], canaries: [], vacancies: [], stoppedCanaries: [] },
    instances: [],
    trace: currentTrace(),
  };
  if (!isUnchanged) await saveCandidate(access, step);
  const savingAt = performance.now();
  if (await records.save(stamp, record)) return handles.of(access, record);
  // If the reply was lost, the holders may have moved the rollout on before the repeat, even past its end.
  const { record: found } = await records.read();
  if (found?.id === record.id) return handles.of(access, found);
  const [isPromoted, aborted] = await Promise.all([records.isPromoted(record.id), records.aborted()]);
  if (isPromoted || aborted.some(({ id }) => id === record.id)) return handles.of(access, record);
  await documents.dropProposal(key, record.id).catch(warnOf(`Tidying up "${key}"`));
  throw conflict(key, found, !continuity.isUnbrokenSince(savingAt));
}

/** After a break, Redis may have had this rollout and lost it, and a holder may yet write its promotion back. */
function conflict(key: string, other?: RolloutRecord, inDoubt = false): BroadcastError {
  const which = other ? `Rollout ${other.id} by ${other.by}` : 'Another rollout';
  return new BroadcastError('CONFLICT', `${which} of "${key}" is under way. Wait for it, or abort it.`, { inDoubt });
}
