// The first edit of a document builds on one holder's `initial`, which may come from that holder's environment.
import { BroadcastError } from '../../common/errors.js';
import type { InstanceReport } from '../../fleet/report.js';
import type { HolderRecord } from '../../stores/document-store.js';
import { ropeOf } from '../../stores/rope.js';
import { Content } from '../content/content.js';
import { digestsOf, imposedPaths } from '../content/digests.js';
import type { DocumentAccess } from '../peers/access.js';
import { namesOf } from '../peers/directory.js';

const MOST_NAMED = 20;

export const noFields = (): Content => new Content(ropeOf('{}'));

/** The `initial` of a holder that runs on it. Defaults are no part of what is stored. */
export async function initialOf(
  { peers, format }: DocumentAccess,
  holders: readonly HolderRecord[],
  timeoutMs?: number,
): Promise<Content | undefined> {
  if (holders.length > 0 && holders.every(({ hasDefaults }) => hasDefaults)) return noFields();
  const text = (await peers.describe('describe', holders, timeoutMs)).find(({ initial }) => initial)?.initial;
  return text === undefined ? undefined : format.contentOf(ropeOf(text));
}

/** A first value that leaves the defaults out would take the fields of their `initial` from holders that have none. */
export function requireDefaults(key: string, holders: readonly HolderRecord[]): void {
  const lacking = holders.filter(({ hasDefaults }) => !hasDefaults);
  if (lacking.length === 0) return;
  const message =
    `Nothing is stored as "${key}" yet, and this edit would store only what differs from the defaults, which are missing on ` +
    `${namesOf(lacking)}. Give every holder "defaults" first, set the whole value, or force the write.`;
  throw new BroadcastError('CONFLICT', message);
}

/** Throws if storing the edit would give other holders a part of `base` in place of their own. */
export async function refuseToImpose(
  { key, peers, format }: DocumentAccess,
  holders: readonly HolderRecord[],
  base: Content,
  edited: Content,
): Promise<void> {
  const differing = holders.filter(({ initialHash = base.hash }) => initialHash !== base.hash);
  if (differing.length === 0) return;
  const [before, after] = [base, edited].map((content) => digestsOf(format.dataOf(content)));
  // Half way through a change of keys, the holders have different texts for the same secret.
  const resealed = format.secrets.underEachKey(format.dataOf(base)).map((data) => digestsOf(data));
  const imposedOn = (theirs: unknown): string[] => {
    const underEachKey = resealed.map((own) => new Set(imposedPaths(own, own, theirs)));
    return imposedPaths(before, after, theirs).filter((path) => underEachKey.every((differing) => differing.has(path)));
  };
  const victims = (await peers.describe('outline', differing))
    .map(({ holder, digests }) => ({ holder, paths: imposedOn(digests) }))
    .filter(({ paths }) => paths.length > 0);
  if (victims.length === 0) return;

  const instances = victims.map(({ holder, paths }): InstanceReport => {
    return { id: holder.id, status: 'failed', errors: [`Its "initial" differs at ${listOf(paths)}.`] };
  });
  const message =
    `Nothing is stored as "${key}" yet, and the holders' initial values differ at ` +
    `${listOf(victims.flatMap(({ paths }) => paths))}. This edit would store one holder's for all, in place of those of ` +
    `${namesOf(victims.map(({ holder }) => holder))}. Change those fields too, set the whole value, or force the write.`;
  throw new BroadcastError('INVALID_VALUE', message, { instances });
}

function listOf(paths: string[]): string {
  const all = [...new Set(paths)];
  const more = all.length > MOST_NAMED ? ` and ${all.length - MOST_NAMED} more` : '';
  return all.slice(0, MOST_NAMED).join(', ') + more;
}
