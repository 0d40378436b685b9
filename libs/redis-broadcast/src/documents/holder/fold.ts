import { nextRevision, layeringAfter } from '../../stores/revision.js';
import { isTimed } from '../layers/overrides.js';
import { tidied } from '../layers/tidy.js';
import type { DocumentAccess } from '../peers/access.js';

const CLOCK_HEARTBEATS = 5;

/** A holder's work at each heartbeat, while an override has a start or an end. */
export async function keepTime(access: DocumentAccess, { readOnly }: { readOnly?: boolean }): Promise<void> {
  const { key, reconciler } = access;
  const { clock, connection, directory, settings } = access.services;
  if (!reconciler.reading.newest?.overrides?.some(isTimed) || !connection.connected) return;
  await clock.sync(key, CLOCK_HEARTBEATS * settings.timing.heartbeatMs);
  if (!readOnly && directory.isAuditor(key)) await foldScheduledChanges(access);
}

/**
 * Makes the scheduled changes that have begun part of the stored value. No holder's value changes, so there is nothing to
 * check or try. It gives way to any writer and to a rollout, and is then done by them or at a later heartbeat.
 */
async function foldScheduledChanges(access: DocumentAccess): Promise<void> {
  const { key, format, reconciler, gate, peers, services } = access;
  const { newest, content: base, seen, key: state } = reconciler.reading;
  if (!newest?.overrides || state.is !== 'current' || seen.rolloutId || !gate.isOpen || !services.clock.isSynced)
    return;
  const { content, layering, folded } = tidied(format, layeringAfter(newest), base, services.clock.now());
  const last = folded.at(-1);
  if (!last || !content) return;
  const summary = `scheduled change ${folded.map(({ id }) => id).join(', ')} has begun`;
  const revision = nextRevision(newest, content.hash, { by: last.by, reason: last.reason, summary, ...layering });
  const step = { seen, version: { revision, content }, base, ticket: '' };
  if (!(await reconciler.commit(step))) return;
  access.outbox.fileRevision(step);
  await Promise.all([peers.announce(revision.id), services.documents.trim(key)]);
}
