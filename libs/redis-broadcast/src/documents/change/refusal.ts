// The error for a value that the holders do not take. No I/O here.
import { BroadcastError } from '../../common/errors.js';
import { byId } from '../../fleet/report.js';
import { namesOf } from '../peers/directory.js';
import { lineOf, refusalsAmong, type Vote } from '../peers/votes.js';

/** The one way in which a write's error says so, since a write that is in doubt has to take it back. */
export const NOTHING_STORED = 'Nothing is stored.';

/** `stuck` are the firsts that had applied the value, and could not go back. */
export function refusal(key: string, refusals: Vote[], stuck: Vote[] = []): BroadcastError {
  const sorted = refusals.toSorted(byId);
  const sentences = [
    `Refused by ${namesOf(sorted)}.`,
    ...(sorted[0]?.errors ?? []).map((error) => error.replace(/\.?$/, '.')),
    ...(stuck.length > 0 ? [`${namesOf(stuck)} had applied it, and has not gone back.`] : []),
    `${NOTHING_STORED} To change "${key}" all the same, force the write.`,
  ];
  return new BroadcastError('INVALID_VALUE', sentences.join(' '), { instances: [...sorted, ...stuck].map(lineOf) });
}

/** Throws if a new override has a field that none of the holders which it is for reads. That is most often a typing error. */
export function requireReaders(key: string, votes: Vote[]): void {
  const [first = [], ...others] = votes.flatMap(({ unread }) => (unread ? [unread] : []));
  const unread = first.filter((path) => others.every((paths) => paths.includes(path)));
  if (unread.length === 0) return;
  const message = `No holder of "${key}" that the override is for reads ${unread.slice(0, 20).join(', ')}.`;
  throw new BroadcastError('INVALID_VALUE', `${message} ${NOTHING_STORED} If a later release will, pass "add".`);
}

/** Throws if the holders refuse a value. One of them has to accept it too, since an operator has no schema of its own. */
export function requireConsent(key: string, votes: Vote[]): void {
  const refusals = refusalsAmong(votes);
  if (refusals.length > 0) throw refusal(key, refusals);
  if (votes.some(({ is }) => is === 'yes')) return;
  const why = votes[0] ? `Passed over: ${namesOf(votes)}. ${votes[0].errors?.join(' ')}` : 'Is the namespace right?';
  const message = `No running holder of "${key}" could check the value. ${why} To store it unchecked, force the write.`;
  throw new BroadcastError('NOT_FOUND', message);
}
