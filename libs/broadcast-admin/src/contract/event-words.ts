// An event of the feed in words, for chat, the command line and the console.
import type { DocumentEvent, EventDifference } from 'nestjs-redis-broadcast';
import { formatPath } from './values/json.js';
import { counted, describeOverride } from './words.js';

const HEADLINES: Record<DocumentEvent['type'], (event: DocumentEvent) => string> = {
  changed: ({ by, key, rollbackOf }) =>
    rollbackOf === undefined ? `${by} changed ${key}` : `${by} rolled ${key} back to revision ${rollbackOf}`,
  deleted: ({ by, key }) => `${by} deleted ${key}`,
  refused: ({ by, key }) => `A change of ${key} by ${by} was refused`,
  displaced: ({ by, key }) => `A change of ${key} by ${by} was displaced`,
  'rollout.started': ({ by, key }) => `${by} started a rollout of ${key}`,
  'rollout.promoted': ({ by, key }) => `The rollout of ${key} by ${by} was promoted`,
  'rollout.aborted': ({ by, key }) => `The rollout of ${key} by ${by} was aborted`,
  'override.started': ({ by, key }) => `An override of ${key} by ${by} has started`,
  'override.ended': ({ key }) => `An override of ${key} has ended`,
  'request.created': ({ by, key }) => `${by} asks for approval to change ${key}`,
  'request.approved': ({ key }) => `A request to change ${key} was approved`,
  'request.rejected': ({ key }) => `A request to change ${key} was rejected`,
  'request.bypassed': ({ by, key }) => `${by} skipped the approval of a change of ${key}`,
};

/** Such as `ann changed prices (revision 7, forced)`. */
export function describeEvent(event: DocumentEvent): string {
  const { type, revision, how = [], approvedBy, endedBy, override, requestId } = event;
  const details = [
    (type === 'changed' || type === 'deleted') && `revision ${revision}`,
    ...how.filter((manner) => manner !== 'rolled-back').map((manner) => manner.replace('-', ' ')),
    override && `override ${describeOverride({ ...override, by: event.by, at: event.at })}`,
    requestId && `request ${requestId}`,
    approvedBy && `approved by ${approvedBy}`,
    endedBy && `ended by ${endedBy}`,
  ].filter(Boolean);
  // A newer release may file types that this one does not know.
  const headline = HEADLINES[type]?.(event) ?? `${type}: ${event.key}`;
  return headline + (details.length > 0 ? ` (${details.join(', ')})` : '');
}

/** Such as `pool.size: 10 → 20`. */
export function describeDifference({ path, before, after, note }: EventDifference): string {
  const place = formatPath(path) || 'the whole value';
  if (note) return `${place}: ${note}`;
  if (before === undefined && after === undefined) return place;
  const [from, to] = [before, after].map((side) => JSON.stringify(side));
  // A field that is not stored may still have a default, so neither side is called nothing.
  if (before === undefined) return `${place}: set to ${to}`;
  return after === undefined ? `${place}: removed, was ${from}` : `${place}: ${from} → ${to}`;
}

/** Such as `Applied by 2 of 3 instances. shop:c: silent.` */
export function describeUptake({ holders, applied, unapplied }: NonNullable<DocumentEvent['fleet']>): string {
  if (holders === 0) return 'No instance holds it.';
  const exceptions = unapplied.map(({ id, status }) => ` ${id}: ${status}.`).join('');
  return `Applied by ${applied} of ${counted(holders, 'instance')}.${exceptions}`;
}

/** A revision gives several events, and its `changed` says all that this one does. */
export const isEcho = ({ type, revision }: DocumentEvent): boolean =>
  type === 'rollout.promoted' ||
  type === 'request.approved' ||
  (type.startsWith('override.') && revision !== undefined);
