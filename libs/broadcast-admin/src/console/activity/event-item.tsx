import type { DocumentEvent } from 'nestjs-redis-broadcast';
import type { VNode } from 'preact';
import { describeDifference, describeUptake } from '../../contract/event-words.js';
import { formatPath } from '../../contract/values/json.js';
import { describeTarget } from '../../contract/words.js';
import { Differences } from '../changes/diff.js';
import type { Tone } from '../components/feedback.js';
import type { IconName } from '../components/icon.js';
import { Item } from '../components/items.js';
import { Ago } from '../components/time.js';
import { type DocumentLink, useDocumentLink } from '../data/document-links.js';
import { linkTo } from '../data/place.js';

/** The most that is shown without being asked for. */
const SHORT = { lines: 3, length: 100 };

const LOOKS: Record<DocumentEvent['type'], { label: string; tone: Tone; icon?: IconName }> = {
  changed: { label: 'changed', tone: 'off', icon: 'edit' },
  deleted: { label: 'deleted', tone: 'warn', icon: 'trash' },
  refused: { label: 'change refused', tone: 'bad' },
  displaced: { label: 'revision displaced', tone: 'warn' },
  'rollout.started': { label: 'rollout started', tone: 'info', icon: 'rollout' },
  'rollout.promoted': { label: 'rollout promoted', tone: 'good' },
  'rollout.aborted': { label: 'rollout aborted', tone: 'bad' },
  'override.started': { label: 'override started', tone: 'info', icon: 'settings' },
  'override.ended': { label: 'override ended', tone: 'off', icon: 'settings' },
  'request.created': { label: 'approval requested', tone: 'info', icon: 'requests' },
  'request.approved': { label: 'request approved', tone: 'good' },
  'request.rejected': { label: 'request rejected', tone: 'off', icon: 'close' },
  'request.bypassed': { label: 'approval skipped', tone: 'warn' },
};

function hrefOf({ id, type, key, requestId, rolloutId }: DocumentEvent, link: DocumentLink): string {
  if (requestId) return linkTo('requests', { id: requestId });
  if (type === 'changed' || type === 'deleted') return link(key, 'history', id);
  if (type === 'rollout.started') return link(key, 'rollout');
  return rolloutId ? link(key, 'history', rolloutId) : link(key);
}

function detailsOf({ type, by, revision, rollbackOf, how = [], override, approvedBy, endedBy }: DocumentEvent): string {
  const details = [
    by,
    (type === 'changed' || type === 'deleted') && `revision ${revision}`,
    ...how.map((manner) => (manner === 'rolled-back' ? `back to revision ${rollbackOf}` : manner.replace('-', ' '))),
    override && `an override for ${describeTarget(override)}`,
    approvedBy && `approved by ${approvedBy}`,
    endedBy && `ended by ${endedBy}`,
  ];
  return details.filter(Boolean).join(' · ');
}

function Change({ event: { diff = [], isDiffCut, summary } }: { event: DocumentEvent }): VNode {
  const lines = diff.map(describeDifference);
  const places = summary ?? diff.map(({ path }) => formatPath(path) || 'the whole value').join(', ');
  // A refused value, or one that may have unknown secrets, gives only its paths.
  if (diff.every(({ before, after, note }) => before === undefined && after === undefined && !note)) {
    return <p class="muted">{places}</p>;
  }
  if (!isDiffCut && lines.length <= SHORT.lines && lines.every(({ length }) => length <= SHORT.length)) {
    return (
      <>
        {lines.map((line) => (
          <code class="muted">{line}</code>
        ))}
      </>
    );
  }
  return (
    <details>
      <summary>{places}</summary>
      <Differences diff={diff} />
      {isDiffCut && <small>More has changed than is shown here.</small>}
    </details>
  );
}

/** What happened, who did it and why, and how the fleet took it if not well. */
export function EventItem({ event }: { event: DocumentEvent }): VNode {
  const { type, key, at, reason, cause, fleet, how } = event;
  const isUnapplied = fleet && fleet.applied < fleet.holders;
  const isUnchecked = how?.some((manner) => manner === 'forced' || manner === 'outside');
  // A newer release may file types that this one does not know.
  const { label, ...look } = LOOKS[type] ?? { label: type, tone: 'off' };
  return (
    <Item
      {...look}
      {...((isUnapplied || isUnchecked) && { tone: 'warn', icon: 'warn' })}
      title={
        <a href={hrefOf(event, useDocumentLink())}>
          <strong>{key}</strong> {label}
        </a>
      }
      aside={<Ago at={at} />}
    >
      {reason && <q>{reason}</q>}
      {cause && <p class="lines muted">{cause}</p>}
      {isUnapplied && <p>{describeUptake(fleet)}</p>}
      <Change event={event} />
      <small>{detailsOf(event)}</small>
    </Item>
  );
}
